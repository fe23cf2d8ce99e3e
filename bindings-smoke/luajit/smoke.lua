-- tensorbuf through LuaJIT's FFI, declared by tensorbuf.cdef alone: smoke.lua LIBRARY FILE CDEF.
local ffi = require("ffi")

local library_path, file_path, cdef_path = ...
local cdef = assert(io.open(cdef_path))
ffi.cdef(cdef:read("*a"))
cdef:close()
local tb = ffi.load(library_path)

local function message(status)
  local text = ffi.new("char[?]", tb.TB_MESSAGE_CAPACITY)
  tb.TB_Message(status, text, tb.TB_MESSAGE_CAPACITY)
  return ffi.string(text)
end

local function check(status)
  if status ~= 0 then error(message(status), 2) end
end

-- Gives `call` a place for a handle, and returns it as a number: handles are below 2^53.
local function make(call)
  local out = ffi.new("TB_Handle[1]")
  check(call(out))
  return tonumber(out[0])
end

local function open_tensor()
  local file = make(function(out) return tb.TB_OpenFile(file_path, 0, out) end)
  local out = ffi.new("TB_Tensor[1]")
  local status = tb.TB_FindTensor(file, "w", out)
  check(tb.TB_Release(file))
  check(status)
  return tonumber(out[0])
end

-- Takes the handle, which lasts as long as the pointer object. `pointer + 1` does not keep it.
local function view(tensor)
  local values = ffi.cast("const float*", tb.TB_TensorData(tensor))
  return ffi.gc(values, function() tb.TB_Release(tensor) end)
end

-- A Lua callback must not run on a foreign thread, so loans come back through a release queue.
local queue = make(tb.TB_NewReleaseQueue)
local loans, last_token = {}, 0

local function lend(memory)
  last_token = last_token + 1
  local storage = make(function(out)
    return tb.TB_NewQueuedStorage(memory, ffi.sizeof(memory), queue, last_token, 0, out)
  end)
  loans[last_token] = memory
  return storage
end

-- Lets go of the loans that have ended, without waiting, and counts them.
local function drain()
  local capacity = 64
  local tokens, count = ffi.new("uint64_t[?]", capacity), ffi.new("size_t[1]")
  check(tb.TB_DrainReleaseQueue(queue, 0, tokens, capacity, count))
  for i = 0, tonumber(count[0]) - 1 do loans[tonumber(tokens[i])] = nil end
  return tonumber(count[0])
end

local function make_and_free_a_buffer()
  local buffer = tb.TB_NewBufferFromString("a\0b", 3)
  assert(ffi.string(buffer.data, buffer.length) == "a\0b", "expected the buffer's three bytes")
  tb.TB_DeleteBuffer(buffer)
end

local function lend_memory()
  local memory = ffi.new("float[4]")
  local first = lend(memory)
  local second = make(function(out) return tb.TB_Retain(first, out) end)
  check(tb.TB_Release(first))
  assert(tb.TB_StorageData(second) == ffi.cast("void*", memory), "expected no copy")
  assert(drain() == 0, "expected the loan to last while it has an owner")
  check(tb.TB_Release(second))
  assert(drain() == 1 and drain() == 0 and not next(loans), "expected the memory back once")
end

local function read_a_file()
  local values = view(open_tensor())
  local stats = ffi.new("TB_MemoryStats", { struct_size = ffi.sizeof("TB_MemoryStats") })
  check(tb.TB_GetMemoryStats(stats))
  assert(stats.mapped_bytes > 0 and stats.allocated_bytes == 0, "expected a mapping and no copy")
  for i = 0, 3 do assert(values[i] == 7 + i, "expected 7, 8, 9, 10") end
end

local function release_twice()
  local tensor = open_tensor()
  check(tb.TB_Release(tensor))
  local status = tb.TB_Release(tensor)
  assert(tb.TB_GetCode(status) == tb.TB_CODE_INVALID_ARGUMENT, "expected an invalid argument")
  assert(message(status):find("released"), "expected the reason")
end

make_and_free_a_buffer()
lend_memory()
check(tb.TB_Release(queue))
read_a_file()
release_twice()
collectgarbage() -- The view that read_a_file used was left to the collector.
assert(tb.TB_LiveHandleCount() == 0, "expected no live handle")
print("LuaJIT: ok")
