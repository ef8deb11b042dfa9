-- What the scripts share. Each of them is appended to this file.

local shared = {}

-- The names in `original.rs`.
local SAVED = "x-troupe-original-"
local SAVED_HEADERS = {
  ["x-forwarded-for"] = true,
  ["x-forwarded-host"] = true,
  ["x-forwarded-port"] = true,
  ["x-forwarded-proto"] = true,
  ["x-request-id"] = true,
}
local NONE = {}

-- The plans that have been read, by their text. A plan is a table of literals, and holds no code.
local plans = {}

function shared.plan_of(handle)
  local text = handle:metadata():get("plan")
  if text and not plans[text] then
    plans[text] = loadstring("return " .. text)()
  end
  return text and plans[text]
end

-- Runs `process` on a request. If that returns headers, they are the answer. If it fails, the answer is 500.
function shared.on_request(request, process)
  local succeeded, answer = pcall(function()
    local plan = shared.plan_of(request)
    return plan and process(request, plan)
  end)
  if not succeeded then
    request:logErr(tostring(answer))
    answer = {[":status"] = "500"}
  end
  if answer then
    request:respond(answer, "")
  end
end

function shared.escape(text, characters)
  return (text:gsub(characters, function(byte) return string.format("%%%02X", byte:byte()) end))
end

function shared.split_uri(uri)
  return uri:match("^([^?]*)(.*)$")
end

-- What the scripts of one request leave for one another.
function shared.remembered(handle)
  return handle:streamInfo():dynamicMetadata():get("troupe") or NONE
end

function shared.remember(handle, name, value)
  handle:streamInfo():dynamicMetadata():set("troupe", name, value)
end

function shared.client_address(request)
  return request:streamInfo():downstreamRemoteAddress():match("^%[?(.-)%]?:%d+$") or ""
end

function shared.original(headers, name)
  return headers:get(SAVED_HEADERS[name] and SAVED .. name or name == "host" and ":authority" or name)
end

-- The first entry of a header in which a trusted proxy reports something.
function shared.forwarded(headers, plan, name)
  return plan.forwarding and plan.forwarding.trusts_headers and (headers:get(name) or ""):match("^[^, ]+") or nil
end

local function query(headers)
  return headers:get(SAVED .. "uri"):match("%?(.+)$")
end

local function find_pair(text, separators, name)
  for key, value in (text or ""):gmatch("([^= " .. separators .. "]+)=([^" .. separators .. "]*)") do
    if key:lower() == name:lower() then
      return value
    end
  end
end

-- The values of a template's parts. `it` has the request, its headers, its plan and any answer to its subrequest.
local parts = {
  Text = function(_, text) return text end,
  Scheme = function(it) return it.plan.scheme end,
  ForwardedScheme = function(it)
    local has_ended_tls = it.plan.has_proxy_protocol and it.headers:get(SAVED .. "port") == "443"
    return has_ended_tls and "https" or shared.forwarded(it.headers, it.plan, "x-forwarded-proto") or it.plan.scheme
  end,
  Host = function(it) return (it.headers:get(":authority"):gsub(":%d*$", ""):lower()) end,
  ForwardedHost = function(it)
    return shared.forwarded(it.headers, it.plan, "x-forwarded-host") or it.headers:get(":authority")
  end,
  Port = function(it) return it.plan.port end,
  Method = function(it) return it.headers:get(":method") end,
  Path = function(it) return it.headers:get(SAVED .. "path") end,
  Uri = function(it) return it.headers:get(SAVED .. "uri") end,
  EscapedUri = function(it) return shared.escape(it.headers:get(SAVED .. "uri"), "[^%w%-._~]") end,
  Query = function(it, before) return query(it.headers) and before .. query(it.headers) end,
  QueryMark = function(it) return query(it.headers) and "?" end,
  Parameter = function(it, name) return find_pair(query(it.headers), "&", name) end,
  Header = function(it, name) return shared.original(it.headers, name) end,
  Cookie = function(it, name) return find_pair(it.headers:get("cookie"), ";", name) end,
  ClientAddress = function(it) return shared.client_address(it.request) end,
  ForwardedFor = function(it)
    local earlier = shared.original(it.headers, "x-forwarded-for")
    return (earlier and earlier .. ", " or "") .. shared.client_address(it.request)
  end,
  Time = function(it) return (it.request:timestampString():gsub("%d%d%d$", ".%0")) end,
  RequestId = function(it) return it.headers:get("x-request-id") end,
  Group = function(it, number)
    local pattern = "^" .. ("[^ ]* "):rep(number - 1) .. "([^ ]*) "
    return (shared.remembered(it.request).groups or ""):match(pattern)
  end,
  AuthHeader = function(it, name)
    local value = (it.answer or NONE)[name]
    return type(value) == "table" and table.concat(value, ", ") or value
  end,
}

function shared.value(it, template)
  local texts = {}
  for position, part in ipairs(template or NONE) do
    local name, argument = part, nil
    if type(part) == "table" then
      name, argument = next(part)
    end
    texts[position] = parts[name](it, argument) or ""
  end
  return table.concat(texts)
end

-- The text of a template that is the same for every request.
function shared.constant(template)
  return not template and "" or #template == 1 and template[1].Text or nil
end

-- Works out the response headers that depend on the request, while that is still as the client sent it.
function shared.remember_response_headers(it)
  local values = {}
  for position, change in ipairs(it.plan.response_headers or NONE) do
    if not shared.constant(change.value) then
      values[tostring(position)] = shared.value(it, change.value)
    end
  end
  if next(values) then
    shared.remember(it.request, "values", values)
  end
end

function shared.change_header(headers, operation, name, value)
  if value == "" then
    if operation == "Set" then
      headers:remove(name)
    end
  elseif operation == "Set" then
    headers:replace(name, value)
  else
    headers:add(name, value)
  end
end

-- The headers for a call that a script makes: the request's own, without those about its body and its connection.
function shared.call_headers(it, changes)
  local copy = {}
  for name, value in pairs(it.headers) do
    if not name:find("^:") and not name:find("^x%-troupe%-") and not name:find("^x%-envoy%-") then
      copy[name] = copy[name] and copy[name] .. ", " .. value or value
    end
  end
  for name in ("content-length transfer-encoding connection expect upgrade te"):gmatch("%S+") do
    copy[name] = nil
  end
  for _, change in ipairs(changes or NONE) do
    local value = shared.value(it, change.value)
    copy[change.name] = value ~= "" and value or nil
  end
  return copy
end

-- The headers that a script has got from `handle` are no longer valid once this returns.
function shared.call(handle, cluster, headers, seconds)
  local options = {timeout_ms = seconds * 1000, return_duplicate_headers = true, send_xff = false}
  return handle:httpCall(cluster, headers, "", options)
end

function shared.list(value)
  return type(value) == "table" and value or {value}
end

