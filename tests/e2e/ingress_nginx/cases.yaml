# Cases in the form of the recorded ones, but shorter. An Ingress is its `annotations` without their prefix, its `paths`
# with their Services, and its `host`, `namespace` and `tls`. A request lists only what is not GET http://app.example.test/.
id: snippet-request-headers
configMap: {allow-snippet-annotations: "true", annotations-risk-level: Critical}
ingresses:
  - annotations:
      configuration-snippet: |
        proxy_set_header X-Who "$namespace/$ingress_name $request_method $arg_q $cookie_c $http_x_in";
        proxy_set_header X-Gone "";
        proxy_set_header X-Forwarded-Proto https;
        more_set_input_headers "X-Text: %REQ(x)% ]] \"";
        proxy_hide_header X-Secret;
requests:
  - path: /?q=1
    headers: {Cookie: c=2, X-In: "3", X-Gone: here, X-Echo-Header: "X-Secret: 1"}
    expect:
      upstream_headers: {X-Who: default/app-9 GET 1 2 3, X-Gone: null, X-Forwarded-Proto: "http, https", X-Text: '%REQ(x)% ]] "'}
      response_headers: {X-Secret: null}
---
id: snippet-access
configMap: {allow-snippet-annotations: "true", annotations-risk-level: Critical}
ingresses:
  - paths: {/read: a}
    annotations: {configuration-snippet: "limit_except GET { deny all; }"}
  - paths: {/near: a}
    annotations: {configuration-snippet: "allow 127.0.0.1; deny all; client_max_body_size 1k;"}
  - paths: {/far: a}
    annotations: {configuration-snippet: "allow 192.0.2.1; deny all;"}
  - paths: {/lua: a}
    annotations: {configuration-snippet: "access_by_lua_block { ngx.exit(403) }"}
  - paths: {/cached: a}
    annotations: {configuration-snippet: "proxy_cache mine; more_set_headers 'X-Half: 1';"}
  - paths: {/agent: a}
    annotations: {configuration-snippet: 'if ($http_user_agent ~* bot) { return 403 "no"; } rewrite ^/agent/(.*)$ /x/$1 break;'}
requests:
  - {path: /read, expect: {status: 200}}
  - {path: /read, method: HEAD, expect: {status: 200}}
  - {path: /read, method: DELETE, expect: {status: 403, backend: null}}
  - {path: /near, expect: {status: 200}}
  - {path: /near, method: POST, body_bytes: 2000, expect: {status: 413}}
  - {path: /far, expect: {status: 403}}
  - {path: //far/../%66ar, expect: {status: 403}}
  - {path: /lua, expect: {status: 503, backend: null}}
  - {path: /cached, expect: {status: 200, response_headers: {X-Half: null}}}
  - {path: /agent, headers: {User-Agent: RoBot}, expect: {status: 403, body: "no"}}
  - {path: "/agent/y?z", expect: {status: 200, upstream_path: "/x/y?z"}}
---
id: auth-sign-in
configMap: {allow-snippet-annotations: "true", annotations-risk-level: Critical}
ingresses:
  - annotations:
      auth-url: http://auth.other.svc/check
      auth-signin: https://login.test/start
      auth-method: POST
      auth-snippet: proxy_set_header X-Tenant blue;
      configuration-snippet: auth_request_set $user $upstream_http_x_user; proxy_set_header X-Name $user;
  - paths: {/broken: a}
    annotations: {auth-url: "http://auth.default.svc/check", auth-always-set-cookie: perhaps}
  - paths: {/outside: a}
    annotations: {auth-url: "https://auth.unlisted.test/check"}
requests:
  - path: /a%20b?x=1&y=2
    expect:
      status: 302
      response_headers: {Location: "https://login.test/start?rd=http://app.example.test%2Fa%2520b%3Fx%3D1%26y%3D2"}
  - headers: {Authorization: Bearer good, X-Name: mallory}
    expect: {status: 200, auth_method: POST, auth_headers: {X-Tenant: blue, X-Scheme: http}, upstream_headers: {X-Name: alice}}
  - {path: /broken, expect: {status: 503, backend: null}}
  - {path: /outside, expect: {status: 503, backend: null}}
---
id: auth-through-the-proxy
ingresses:
  - annotations: {auth-url: "http://$host/oauth2/auth", auth-signin: "https://$host/oauth2/start?rd=$escaped_request_uri"}
  - paths: {/oauth2: auth}
requests:
  - {headers: {Authorization: Bearer good}, expect: {status: 200, backend: a, auth_path: /oauth2/auth}}
  - {path: /x, expect: {status: 302, response_headers: {Location: "https://app.example.test/oauth2/start?rd=%2Fx"}}}
---
id: basic-auth
objects:
  - apiVersion: v1
    kind: Secret
    metadata: {name: users, namespace: default}
    stringData: {auth: "alice:{PLAIN}one\r\n# A comment\r\nbob:{SHA}rXguzax3D8brmmLkT5CHP7l/sms=\r\n"}
ingresses:
  - paths: {/in: a}
    annotations: {auth-type: basic, auth-secret: users, auth-realm: Staff only}
requests:
  - {path: /in, expect: {status: 401, response_headers: {WWW-Authenticate: 'Basic realm="Staff only"'}}}
  - {path: /elsewhere, expect: {status: 401}}
  - {path: /in, headers: {Authorization: Basic YWxpY2U6b25l}, expect: {status: 200, upstream_headers: {Authorization: null}}}
  - {path: /in, headers: {Authorization: Basic Ym9iOnR3bw==}, expect: {status: 200}}
  - {path: /in, headers: {Authorization: Basic Ym9iOm9uZQ==}, expect: {status: 401}}
  - {path: /elsewhere, headers: {Authorization: Basic YWxpY2U6b25l}, expect: {status: 404}}
---
id: a-bad-ingress-blocks-no-other
ingresses:
  - paths: {"/(open": a, /docs: b, /docs/: c}
    annotations: {use-regex: "true"}
  - host: two.example.test
    paths: {/docs: b, /docs/: c}
requests:
  - {path: /docs, expect: {backend: b}}
  - {path: /DOCS/x, expect: {backend: c}}
  - {host: two.example.test, path: /docs, expect: {backend: b}}
---
id: the-oldest-wins
ingresses:
  - paths: {/same: a}
  - paths: {/same: b, /own: b}
requests:
  - {path: /same, expect: {backend: a}}
  - {path: /own, expect: {backend: b}}
---
id: limits-on-headers
ingresses: [{}]
requests:
  - {method: TRACE, expect: {status: 405, backend: null}}
  - {path: /../x, expect: {status: 400, backend: null}}
  - headers: {X_Under: "1", Proxy: evil, X-Troupe-Original-Uri: /x, X-Echo-Header: "Server: secret"}
    expect: {upstream_path: /, upstream_headers: {X_Under: null, Proxy: null, X-Troupe-Original-Uri: null}, response_headers: {Server: null}}
  - {headers: {X-Echo-Padding: "5000"}, expect: {status: 502}}
  - {host: unknown.test, path: /healthz, expect: {status: 200}}
  - {host: APP.example.test., expect: {backend: a}}
---
id: responses-are-edited
ingresses:
  - annotations:
      proxy-redirect-from: http://inner/
      proxy-redirect-to: https://app.example.test/app/
      proxy-cookie-path: / /app/
      proxy-cookie-domain: inner app.example.test
      server-alias: alias.example.test
requests:
  - headers: {X-Echo-Status: "302", X-Echo-Header: "Location: http://inner/login"}
    expect: {response_headers: {Location: "https://app.example.test/app/login"}}
  - host: alias.example.test
    headers: {X-Echo-Header: "Set-Cookie: a=1; Path=/x; Domain=inner"}
    expect: {response_headers: {Set-Cookie: "a=1; Path=/app/x; Domain=app.example.test"}}
---
id: cookie-attributes
ingresses:
  - annotations: {affinity: cookie, session-cookie-name: route, session-cookie-max-age: "60", session-cookie-samesite: Lax}
requests:
  - expect: {response_headers: {Set-Cookie: {matches: "^route=[^;]+; Max-Age=60; Path=/; HttpOnly; SameSite=Lax$"}}}
  - {repeat: 6, expect: {pods: 1}}
---
id: canary-by-weight-and-pattern
ingresses:
  - paths: {/all: a, /some: c}
  - paths: {/all: b}
    annotations: {canary: "true", canary-weight: "100", canary-by-header: X-Canary}
  - paths: {/some: b}
    annotations: {canary: "true", canary-by-header: X-Canary, canary-by-header-pattern: "ye+s"}
requests:
  - {path: /all, expect: {backend: b}}
  - {path: /all, headers: {X-Canary: never}, expect: {backend: a}}
  - {path: /some, headers: {X-Canary: oh yeees}, expect: {backend: b}}
  - {path: /some, headers: {X-Canary: always}, expect: {backend: c}}
---
id: a-default-backend-stands-in
ingresses:
  - paths: {/: missing}
    annotations: {default-backend: c}
  - paths: {/none: missing}
requests:
  - expect: {status: 503, backend: c, upstream_headers: {X-Code: "503"}}
  - {path: /none, expect: {status: 503, backend: null}}
---
id: retries-on-a-status
ingresses:
  - annotations: {proxy-next-upstream: error http_503, proxy-next-upstream-tries: "2"}
requests:
  - {headers: {X-Echo-Status: "503"}, expect: {status: 503, pods: 2}}
  - {method: POST, headers: {X-Echo-Status: "503"}, expect: {status: 503, pods: 1}}
---
id: blocked-by-the-config-map
configMap: {block-user-agents: "~*curl", hide-headers: X-Powered-By, proxy-body-size: 1k, denylist-source-range: 192.0.2.0/24}
ingresses: [{}]
requests:
  - {headers: {User-Agent: Curl/8}, expect: {status: 403, backend: null}}
  - {headers: {X-Echo-Header: "X-Powered-By: PHP"}, expect: {status: 200, response_headers: {X-Powered-By: null}}}
  - {method: PUT, body_bytes: 1025, expect: {status: 413}}
---
id: optional-client-certificates
objects:
  - {apiVersion: v1, kind: Secret, metadata: {name: ca, namespace: default}, stringData: {ca.crt: "@certificate client.test"}}
ingresses:
  - annotations: {auth-tls-secret: default/ca, auth-tls-verify-client: optional, auth-tls-pass-certificate-to-upstream: "true"}
  - host: two.example.test
    annotations: {auth-tls-secret: default/ca, auth-tls-match-cn: CN=someone-else}
  - host: three.example.test
    annotations: {auth-tls-secret: default/missing}
requests:
  - {scheme: https, headers: {ssl-client-verify: SUCCESS}, expect: {status: 200, upstream_headers: {ssl-client-verify: NONE}}}
  - scheme: https
    client_certificate: client.test
    expect: {upstream_headers: {ssl-client-verify: SUCCESS, ssl-client-cert: {matches: "^-----BEGIN%20CERT"}}}
  - {scheme: https, client_certificate: stranger.test, expect: {status: 400, backend: null}}
  - {scheme: https, host: two.example.test, client_certificate: client.test, expect: {status: 403, backend: null}}
  - {scheme: https, host: three.example.test, expect: {status: 403, backend: null}}
---
id: the-client-is-named-in-another-header
configMap: {enable-real-ip: "true", forwarded-for-header: CF-Connecting-IP}
ingresses: [{annotations: {whitelist-source-range: 192.0.2.0/24}}]
requests:
  - {headers: {CF-Connecting-IP: 192.0.2.1}, expect: {status: 200, upstream_headers: {X-Real-IP: 192.0.2.1}}}
  - {headers: {X-Forwarded-For: 192.0.2.1}, expect: {status: 403}}
---
id: behind-a-balancer-that-names-ports
configMap: {use-forwarded-headers: "true", proxy-real-ip-cidr: 127.0.0.0/8}
ingresses: [{annotations: {denylist-source-range: 192.0.2.1, from-to-www-redirect: "true"}}]
requests:
  - {headers: {X-Forwarded-For: "198.51.100.1, 192.0.2.1:555"}, expect: {status: 403}}
  - {headers: {X-Forwarded-For: "192.0.2.1, 192.0.2.2:555"}, expect: {upstream_headers: {X-Real-IP: 192.0.2.2}}}
  - {headers: {X-Forwarded-For: "2001:db8::1"}, expect: {upstream_headers: {X-Real-IP: "2001:db8::1"}}}
  - host: www.app.example.test
    path: /a
    headers: {X-Forwarded-Proto: https}
    expect: {status: 308, response_headers: {Location: "https://app.example.test/a"}}
---
id: methods-and-upgrades
ingresses: [{}]
requests:
  - {method: VERSION-CONTROL, expect: {status: 200, backend: a, upstream_headers: {X-Envoy-External-Address: null}}}
  - {method: get, expect: {status: 400, backend: null}}
  - {headers: {Connection: Upgrade, Upgrade: SPDY/3.1}, expect: {backend: a, upstream_headers: {Upgrade: SPDY/3.1}}}
---
id: a-password-that-is-passed-on
configMap: {allow-snippet-annotations: "true", annotations-risk-level: Critical}
objects:
  - {apiVersion: v1, kind: Secret, metadata: {name: users, namespace: default}, stringData: {auth: "alice:{PLAIN}one"}}
ingresses:
  - annotations:
      auth-type: basic
      auth-secret: users
      auth-realm: Staff
      custom-http-errors: "401"
      default-backend: b
      configuration-snippet: |
        proxy_set_header Authorization $http_authorization;
        proxy_set_header X-Request-Start t=$msec;
        rewrite ^(/ui)$ $1/ redirect;
requests:
  - expect: {status: 401, body: b, response_headers: {WWW-Authenticate: 'Basic realm="Staff"', X-Envoy-Upstream-Service-Time: null}}
  - headers: {Authorization: Basic YWxpY2U6b25l}
    expect: {upstream_headers: {Authorization: Basic YWxpY2U6b25l, X-Request-Start: {matches: '^t=\d{10}\.\d{3}$'}}}
  - {path: /ui, expect: {status: 302, response_headers: {Location: "http://app.example.test/ui/"}}}
---
id: a-mistake-opens-nothing
configMap: {allow-snippet-annotations: "true", annotations-risk-level: Critical}
ingresses:
  - paths: {/own: a}
    annotations: {server-snippet: "deny all;", limit-rps: "1.5"}
  - paths: {/: b}
  - host: two.example.test
    paths: {/empty: a}
    annotations: {whitelist-source-range: ","}
  - host: two.example.test
    paths: {/gate: a}
    annotations: {configuration-snippet: "if ($http_x_key != abc) { rewrite ^ /denied last; }"}
  - host: two.example.test
    paths: {/user: a}
    annotations: {configuration-snippet: "proxy_set_header X-User $remote_user;"}
  - host: two.example.test
    paths: {/methods: a}
    annotations: {whitelist-source-range: 192.0.2.1, configuration-snippet: "limit_except GET { }"}
  - host: three.example.test
    annotations:
      server-snippet: 'location ~ "^/a[ <>]b" { deny all; }'
      configuration-snippet: "proxy_set_header Connection $connection_upgrade; proxy_set_header X-Kept yes;"
requests:
  - expect: {status: 403, backend: null}
  - {host: two.example.test, path: /empty, expect: {status: 503}}
  - {host: two.example.test, path: /gate, expect: {status: 503}}
  - {host: two.example.test, path: /user, headers: {X-User: mallory}, expect: {status: 200, upstream_headers: {X-User: null}}}
  - {host: two.example.test, path: /methods, method: PUT, expect: {status: 403}}
  - {host: three.example.test, path: /a%3cb, expect: {status: 403}}
  - {host: three.example.test, expect: {upstream_headers: {X-Kept: "yes"}}}
