-- Runs before a route's policies, and so sees every answer, theirs included.

local function status(number)
  return {[":status"] = number}
end

local headers_of_path = {[":path"] = true, [SAVED .. "path"] = true, [SAVED .. "uri"] = true}

local function check_headers(it, forwarding)
  local headers, dropped = it.headers, {"proxy"}
  -- Over HTTP/2 the limit is for each cookie, and Envoy has joined them.
  local joined = it.request:streamInfo():protocol() == "HTTP/2" and "cookie"
  if #headers:get(SAVED .. "uri") > forwarding.max_header_bytes then
    return status("414")
  elseif headers:get(":method") == "TRACE" then
    return status("405")
  end
  for name, value in pairs(headers) do
    if #name + #value > forwarding.max_header_bytes and name ~= joined and not headers_of_path[name] then
      return status("400")
    elseif not forwarding.allows_underscores and name:find("_", 1, true) then
      dropped[#dropped + 1] = name
    end
  end
  for _, name in ipairs(dropped) do
    headers:remove(name)
  end
  local generated = forwarding.generates_request_id and (headers:get("x-request-id") or ""):gsub("%-", "") or ""
  shared.change_header(headers, "Set", "x-request-id", shared.original(headers, "x-request-id") or generated)
end

local function check_certificate(it, check)
  local tls = it.request:streamInfo():downstreamSslConnection()
  local is_shown = tls and tls:peerCertificatePresented()
  local is_valid = is_shown and tls:peerCertificateValidated()
  local told = {
    verify = is_valid and "SUCCESS" or is_shown and "FAILED:unable to verify the first certificate" or tls and "NONE",
    ["subject-dn"] = is_shown and tls:subjectPeerCertificate(),
    ["issuer-dn"] = is_shown and tls:issuerPeerCertificate(),
    cert = is_shown and check.is_sent_to_backend and tls:urlEncodedPemEncodedPeerCertificate(),
  }
  for name in ("verify subject-dn issuer-dn cert"):gmatch("%S+") do
    shared.change_header(it.headers, "Set", "ssl-client-" .. name, told[name] or "")
  end
  local is_excused = is_shown and check.accepts_any_issuer or not is_shown and check.is_optional
  if tls and not is_valid and not is_excused then
    return check.error_page and {[":status"] = "302", location = check.error_page} or status("400")
  end
end

local function allowed_origin(cors, origin)
  local lower = (origin or ""):lower()
  for _, allowed in ipairs(cors.origins or NONE) do
    if allowed == "*" then
      return "*"
    elseif allowed == lower or allowed == lower:gsub("^([^/]*//)[%w%-]+", "%1*") then
      return origin
    end
  end
end

local function before_policies(request, plan)
  local it = {request = request, headers = request:headers(), plan = plan}
  local refusal = plan.forwarding and check_headers(it, plan.forwarding)
  shared.remember_response_headers(it)
  refusal = refusal or plan.client_certificate and check_certificate(it, plan.client_certificate)
  if refusal then
    return refusal
  end

  for position, replacement in ipairs(plan.replacements or NONE) do
    local texts = {from = shared.value(it, replacement.from), to = shared.value(it, replacement.to)}
    shared.remember(request, "replacement" .. position, texts)
  end
  if plan.answer or plan.replacements then
    shared.remember(request, "base", shared.value(it, {"Scheme", {Text = "://"}, "Host"}))
  end
  if plan.error_pages then
    local headers = shared.call_headers(it, plan.error_pages.headers)
    headers[":method"], headers[":authority"] = "GET", shared.value(it, {"ForwardedHost"})
    headers[":path"] = "/" .. shared.value(it, {{Query = "?"}})
    shared.remember(request, "error_request", headers)
  end
  local origin = plan.cors and allowed_origin(plan.cors, it.headers:get("origin"))
  if origin then
    shared.remember(request, "origin", origin)
    return it.headers:get(":method") == "OPTIONS" and status("204") or nil
  end
end

-- Gives Envoy's own answers the statuses that nginx would.
local function correct_status(headers, details)
  local asked = headers:get("x-troupe-status")
  headers:remove("x-troupe-status")
  if details:find("^upstream_reset_before_response_started") then
    headers:replace(":status", details:find("connection_timeout", 1, true) and "504" or "502")
  elseif asked and details ~= "via_upstream" then
    headers:replace(":status", asked)
    headers:remove("retry-after")
  end
end

local function show_error_page(response, pages, request_headers)
  -- This holds the backend's body back, which would otherwise pass while the page is fetched.
  response:body(true)
  request_headers["x-code"] = response:headers():get(":status")
  local page_headers, page = shared.call(response, pages.cluster, request_headers, 60)
  local body = response:body(true)
  local headers, names = response:headers(), {}
  for name in pairs(headers) do
    names[#names + 1] = name
  end
  for _, name in ipairs(names) do
    if name ~= ":status" and name ~= "www-authenticate" then
      headers:remove(name)
    end
  end
  page_headers["transfer-encoding"], page_headers["connection"] = nil, nil
  for name, values in pairs(page_headers) do
    for position, value in ipairs(shared.list(values)) do
      shared.change_header(headers, position == 1 and "Set" or "Add", name, value)
    end
  end
  headers:replace("content-length", tostring(body:setBytes(page or "")))
end

-- Passes each value of a header through `edit`.
local function edit_header(headers, name, edit)
  local values = {}
  for position = 1, headers:getNumValues(name) do
    values[position] = edit(headers:getAtIndex(name, position - 1))
  end
  for position, value in ipairs(values) do
    shared.change_header(headers, position == 1 and "Set" or "Add", name, value)
  end
end

local function replace(headers, within, from, to)
  local function at_start(before, text)
    return text:sub(1, #from) == from and before .. to .. text:sub(#from + 1) or nil
  end
  local function domain(before, text)
    return text:lower():gsub("^%.", "") == from:lower():gsub("^%.", "") and before .. to or nil
  end
  local places = {
    Location = {location = "^()(.*)", refresh = "([Uu][Rr][Ll]=)(.*)"},
    CookiePath = {["set-cookie"] = "(; *[Pp][Aa][Tt][Hh]=)([^;]*)"},
    CookieDomain = {["set-cookie"] = "(; *[Dd][Oo][Mm][Aa][Ii][Nn]=)([^;]*)"},
  }
  for name, pattern in pairs(places[within]) do
    edit_header(headers, name, function(value)
      return (value:gsub(pattern, function(before, text)
        return (within == "CookieDomain" and domain or at_start)(type(before) == "string" and before or "", text)
      end))
    end)
  end
end

local function set_cookie_attributes(headers, cookie)
  local seconds = cookie.expires_in_seconds
  local expiry = seconds and os.date("!; Expires=%a, %d-%b-%y %H:%M:%S GMT", os.time() + seconds) or ""
  edit_header(headers, "set-cookie", function(value)
    local name = value:match("^[^=]*")
    local is_own = name == cookie.name or name == cookie.name .. "-backend"
    return is_own and value:match("^[^;]*") .. expiry .. cookie.text or value
  end)
end

local function add_cors_headers(headers, cors, origin)
  local values = {
    ["allow-origin"] = origin,
    ["allow-credentials"] = cors.credentials and "true",
    ["allow-methods"] = cors.methods,
    ["allow-headers"] = cors.headers,
    ["expose-headers"] = cors.exposed,
    ["max-age"] = string.format("%d", cors.max_age),
  }
  for name, value in pairs(values) do
    if value then
      headers:replace("access-control-" .. name, value)
    end
  end
end

local function is_among(list, number)
  for _, other in ipairs(list) do
    if other == number then
      return true
    end
  end
end

local NOT_ERRORS = {200, 201, 204, 206, 301, 302, 303, 304, 307, 308}

function envoy_on_request(request)
  shared.on_request(request, before_policies)
end

function envoy_on_response(response)
  local plan = shared.plan_of(response)
  if not plan then
    return
  end
  local headers, remembered = response:headers(), shared.remembered(response)
  local details = headers:get("x-troupe-details") or (plan.answer and "direct_response" or "via_upstream")
  headers:remove("x-troupe-details")
  correct_status(headers, details)

  local pages, is_from_backend = plan.error_pages, details == "via_upstream"
  local has_page = remembered.error_request and is_among(pages.statuses, tonumber(headers:get(":status")))
  if has_page and (pages.covers_backend or not is_from_backend) then
    show_error_page(response, pages, remembered.error_request)
    headers = response:headers()
  end
  headers:remove("x-envoy-upstream-service-time")
  local location = headers:get("location")
  if plan.forwarding and not plan.forwarding.keeps_server_header then
    headers:remove("server")
  end
  for position, replacement in ipairs(is_from_backend and plan.replacements or NONE) do
    local texts = remembered["replacement" .. position]
    if texts then
      replace(headers, replacement.within, texts.from, texts.to)
    end
  end
  if plan.drops_final_slash then
    edit_header(headers, "location", function(url) return (url:gsub("/$", "")) end)
  end
  if plan.affinity_cookie then
    set_cookie_attributes(headers, plan.affinity_cookie)
  end

  local is_error = not is_among(NOT_ERRORS, tonumber(headers:get(":status")))
  for _, cookie in ipairs((not is_error or remembered.always_sets_cookies) and remembered.cookies or NONE) do
    headers:add("set-cookie", cookie)
  end
  if remembered.origin then
    add_cors_headers(headers, plan.cors, remembered.origin)
  end
  for position, change in ipairs(plan.response_headers or NONE) do
    if change.operation ~= "AddUnlessError" or not is_error then
      local value = shared.constant(change.value) or (remembered.values or NONE)[tostring(position)] or ""
      shared.change_header(headers, change.operation, change.name, value)
    end
  end
  -- nginx makes a location absolute if it has written that itself.
  if remembered.base and headers:get("location") ~= location then
    edit_header(headers, "location", function(url) return url:find("^/") and remembered.base .. url or url end)
  end
end
