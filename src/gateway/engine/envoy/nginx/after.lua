-- Runs after a route's policies: it asks whether the request may pass, and gets it ready for its backend.

-- Whether the request is among those that an RBAC filter has marked with this name.
local function is_marked(request, name)
  local results = request:streamInfo():dynamicMetadata():get("envoy.filters.http.rbac") or NONE
  return results[name .. "shadow_engine_result"] == "allowed"
end

-- For each client, when each of its unanswered requests stops counting. A script never learns that one has hung up.
local in_progress, started = {}, 0

local function count_in_progress(client, now)
  local count = 0
  for id, deadline in pairs(in_progress[client] or NONE) do
    if deadline < now then
      in_progress[client][id] = nil
    else
      count = count + 1
    end
  end
  in_progress[client] = count > 0 and in_progress[client] or nil
  return count
end

local function limit_in_progress(request, limit)
  local client, now = limit.name .. " " .. shared.client_address(request), os.time()
  started = started + 1
  for other in pairs(started % 4096 == 0 and in_progress or NONE) do
    count_in_progress(other, now)
  end
  if count_in_progress(client, now) >= limit.limit then
    return {[":status"] = limit.status}
  end
  in_progress[client] = in_progress[client] or {}
  in_progress[client][started] = now + limit.seconds
  shared.remember(request, "in_progress", {client = client, id = started})
end

local function call(it, cluster, question, seconds)
  local answer = shared.call(it.request, cluster, question, seconds)
  it.headers = it.request:headers()
  return answer
end

-- Each check returns a status, and for 401 the challenge.
local checks = {}

function checks.address(it)
  return is_marked(it.request, "admitted_") and 200 or 403
end

function checks.password(it, check)
  local question = {[":method"] = "GET", [":authority"] = "_", [":path"] = check.path}
  question.authorization = it.headers:get("authorization")
  local answer = question.authorization and call(it, check.cluster, question, 30)
  return answer and tonumber(answer[":status"]) or 401, check.challenge
end

function checks.subrequest(it, check)
  -- A question that comes back through this proxy must not lead to another, without end.
  if it.headers:get("x-troupe-subrequest") then
    return 500
  end
  local question = shared.call_headers(it, check.headers)
  question["x-troupe-subrequest"] = "true"
  if check.own_port then
    local own = it.request:streamInfo():downstreamDirectLocalAddress()
    question["x-envoy-original-dst-host"] = own:match("^(.*:)%d+$") .. check.own_port
  end
  question[":method"], question[":authority"] = check.method, shared.value(it, check.host)
  question[":path"] = shared.escape(shared.value(it, check.uri), "[%c ]")
  it.answer = call(it, check.cluster, question, 60)
  if it.answer["set-cookie"] then
    shared.remember(it.request, "cookies", shared.list(it.answer["set-cookie"]))
    shared.remember(it.request, "always_sets_cookies", check.always_sets_cookies or false)
  end
  shared.remember_response_headers(it)
  return tonumber(it.answer[":status"]), it.answer["www-authenticate"]
end

-- Returns the answer for a request that passes none of the checks.
local function refusal(it)
  local answer, sign_in = {[":status"] = "403"}, nil
  for _, check in ipairs(it.plan.checks) do
    local status, challenge = checks[check.kind](it, check)
    sign_in = check.sign_in
    if status >= 200 and status < 300 then
      return nil
    elseif status == 401 then
      answer = {[":status"] = "401", ["www-authenticate"] = answer["www-authenticate"] or challenge}
    elseif status ~= 403 then
      return {[":status"] = "500"}
    end
  end
  if sign_in and answer[":status"] == "401" then
    answer[":status"], answer.location = "302", shared.value(it, sign_in)
  end
  return answer
end

-- Sets the headers that tell the backend about the client.
local function describe_client(it, forwarding, set)
  local headers = it.headers
  local scheme, host = shared.value(it, {"ForwardedScheme"}), shared.value(it, {"ForwardedHost"})
  local port = shared.forwarded(headers, it.plan, "x-forwarded-port")
  set(":authority", host)
  set("x-forwarded-host", host)
  set("x-forwarded-port", port or it.plan.has_proxy_protocol and headers:get(SAVED .. "port") or it.plan.port)
  set("x-forwarded-proto", scheme)
  set("x-forwarded-scheme", scheme)
  set("x-scheme", scheme)
  set("x-original-forwarded-for", shared.original(headers, "x-forwarded-for") or "")
  set("x-original-forwarded-host", shared.original(headers, "x-forwarded-host") or "")
  set("x-forwarded-for", forwarding.appends_peer and headers:get("x-forwarded-for"):gsub(", *", ", ")
    or shared.client_address(it.request))
  if forwarding.sends_original_uri then
    set("x-original-uri", headers:get(SAVED .. "uri"))
  end
end

local NOT_IDEMPOTENT = {POST = true, PATCH = true, LOCK = true}

local function after_policies(request, plan)
  local it = {request = request, headers = request:headers(), plan = plan}
  local answer = plan.in_progress and not is_marked(request, "exempt_") and limit_in_progress(request, plan.in_progress)
  answer = answer or plan.checks and refusal(it)
  if answer then
    return answer
  elseif plan.groups then
    shared.remember_response_headers(it)
  end

  -- Every value is worked out before any header changes.
  local headers, changes = it.headers, {}
  local function set(name, value, operation)
    changes[#changes + 1] = {operation or "Set", name, value}
  end
  if plan.uri then
    local uri = shared.escape(shared.value(it, plan.uri), "[%c ]")
    if uri == "" or uri:find("^%?") then
      return {[":status"] = "500"}
    end
    set(":path", uri:find("^/") and uri or "/" .. uri)
  elseif headers:get(SAVED .. "normalized") and not plan.has_new_path then
    set(":path", shared.split_uri(headers:get(SAVED .. "uri")) .. select(2, shared.split_uri(headers:get(":path"))))
  end
  if plan.connection then
    describe_client(it, plan.forwarding, set)
  end
  for _, check in ipairs(plan.checks or NONE) do
    for _, name in ipairs(check.copied or NONE) do
      set(name, shared.value(it, {{AuthHeader = name}}))
    end
  end
  if plan.hash_key then
    set("x-troupe-hash", shared.value(it, plan.hash_key))
  end
  if plan.retry_on and not NOT_IDEMPOTENT[headers:get(":method")] then
    set("x-envoy-retry-on", plan.retry_on)
  end
  for _, change in ipairs(plan.request_headers or NONE) do
    local value = shared.value(it, change.value)
    if change.name ~= "host" or value ~= "" then
      set(change.name == "host" and ":authority" or change.name, value, change.operation)
    end
  end
  for _, change in ipairs(changes) do
    shared.change_header(headers, unpack(change))
  end
end

function envoy_on_request(request)
  shared.on_request(request, after_policies)
end

function envoy_on_response(response)
  local counted = next(in_progress) and shared.remembered(response).in_progress
  if counted and in_progress[counted.client] then
    in_progress[counted.client][counted.id] = nil
  end
end
