-- Normalizes a request's path, and has the request routed again.

-- The characters that both nginx and Envoy escape.
local UNSAFE = '%z\1-\32"#<>?^`{|}\127-\255'

local function decode(hex)
  return string.char(tonumber(hex, 16))
end

-- Returns nil for a path that climbs above the root, unless it is to stop there.
local function resolve_dots(path, stops_at_root)
  local kept, is_folder = {}, false
  for segment in path:gmatch("/([^/]*)") do
    is_folder = segment == "." or segment == ".."
    if segment == ".." and not table.remove(kept) and not stops_at_root then
      return nil
    elseif not is_folder then
      kept[#kept + 1] = segment
    end
  end
  kept[#kept + 1] = is_folder and "" or nil
  return "/" .. table.concat(kept, "/")
end

local function as_nginx(path)
  if path:gsub("%%%x%x", ""):find("%", 1, true) then
    return nil
  end
  local resolved = resolve_dots(path:gsub("%%(%x%x)", decode):gsub("//+", "/"), false)
  return resolved and shared.escape(resolved, "[%%\\" .. UNSAFE .. "]")
end

local function as_envoy(path, merges_slashes)
  -- A percent sign that begins no escape is set aside, so that decoding what follows it cannot make it begin one.
  path = path:gsub("%%(%x?%x?)", function(hex)
    if #hex < 2 then
      return "\0" .. hex
    end
    return decode(hex):match("[%w%-._~]")
  end)
  path = path:gsub("%z(%x%x)", "%%25%1"):gsub("%z", "%%"):gsub("\\", "/")
  path = shared.escape(resolve_dots(path, true), "[" .. UNSAFE .. "]")
  return merges_slashes and path:gsub("//+", "/") or path
end

function envoy_on_request(request)
  shared.on_request(request, function(_, plan)
    local headers = request:headers()
    local path, rest = shared.split_uri(headers:get(":path"))
    local normalize = plan.as_nginx and as_nginx or as_envoy
    path = not path:find("%00", 1, true) and normalize(path, plan.merges_slashes)
    if not path then
      return {[":status"] = "400"}
    end
    headers:replace(":path", path .. rest)
    headers:replace(SAVED .. "path", path)
    headers:replace(SAVED .. "normalized", "true")
    request:clearRouteCache()
  end)
end
