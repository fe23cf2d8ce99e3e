// tensorbuf through koffi: node --expose-gc smoke.js LIBRARY FILE.
// Handles are below 2^53, so they are plain numbers.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { argv, stdout } from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import koffi from "koffi";

const TB_CODE_INVALID_ARGUMENT = 3;
const TB_MESSAGE_CAPACITY = 1024;

const [libraryPath, filePath] = argv.slice(2);
const library = koffi.load(libraryPath);

koffi.alias("TB_Status", "int32_t");
koffi.alias("TB_Handle", "uint64_t");
koffi.struct("TB_Buffer", { data: "void*", length: "size_t", data_deallocator: "void*" });
koffi.struct("TB_MemoryStats", {
  struct_size: "size_t",
  live_handles: "int64_t",
  live_storages: "int64_t",
  allocated_bytes: "int64_t",
  peak_allocated_bytes: "int64_t",
  wrapped_bytes: "int64_t",
  mapped_bytes: "int64_t",
});

const tb = {};
for (const prototype of [
  "int32_t TB_GetCode(TB_Status)",
  "const char* TB_Message(TB_Status, void*, size_t)",
  "TB_Buffer* TB_NewBufferFromString(const void*, size_t)",
  "TB_Buffer TB_GetBuffer(const TB_Buffer*)",
  "void TB_DeleteBuffer(TB_Buffer*)",
  "TB_Status TB_Retain(TB_Handle, _Out_ TB_Handle*)",
  "TB_Status TB_Release(TB_Handle)",
  "TB_Status TB_NewReleaseQueue(_Out_ TB_Handle*)",
  "TB_Status TB_NewQueuedStorage(void*, size_t, TB_Handle, uint64_t, uint32_t, _Out_ TB_Handle*)",
  "TB_Status TB_DrainReleaseQueue(TB_Handle, int64_t, void*, size_t, _Out_ size_t*)",
  "void* TB_StorageMutableData(TB_Handle)",
  "TB_Status TB_OpenFile(const char*, uint32_t, _Out_ TB_Handle*)",
  "TB_Status TB_FindTensor(TB_Handle, const char*, _Out_ TB_Handle*)",
  "const void* TB_TensorData(TB_Handle)",
  "int64_t TB_TensorByteSize(TB_Handle)",
  "TB_Status TB_GetMemoryStats(_Inout_ TB_MemoryStats*)",
  "int64_t TB_LiveHandleCount()",
]) {
  tb[prototype.match(/TB_(\w+)\(/)[1]] = library.func(prototype);
}

function check(status) {
  if (status === 0) return;
  const text = Buffer.alloc(TB_MESSAGE_CAPACITY);
  const error = new Error(tb.Message(status, text, text.length));
  throw Object.assign(error, { code: tb.GetCode(status) });
}

// Calls a function whose last parameter is `out`, and returns the handle.
function make(call, ...args) {
  const out = [0];
  check(call(...args, out));
  return out[0];
}

function openTensor() {
  const file = make(tb.OpenFile, filePath, 0);
  try {
    return make(tb.FindTensor, file, "w");
  } finally {
    check(tb.Release(file));
  }
}

const finalizers = new FinalizationRegistry((handle) => check(tb.Release(handle)));

// Takes the handle, which lasts as long as the ArrayBuffer and so as every typed array over it.
// JavaScript has no read-only ArrayBuffer: a write to a mapped file's tensor would fault.
function view(tensor) {
  const bytes = koffi.view(tb.TensorData(tensor), tb.TensorByteSize(tensor));
  finalizers.register(bytes, tensor);
  return bytes;
}

// Keeps lent arrays reachable until their tokens come back through a release queue.
class Lender {
  #queue = make(tb.NewReleaseQueue);
  #loans = new Map();
  #lastToken = 0n;

  lend(array) {
    const token = ++this.#lastToken;
    const storage = make(tb.NewQueuedStorage, array, array.byteLength, this.#queue, token, 0);
    this.#loans.set(token, array);
    return storage;
  }

  // Waits on a worker thread, so the event loop goes on. Resolves to the arrays that came back.
  async drain(timeoutNs) {
    const tokens = new BigUint64Array(64);
    const count = [0];
    const drainQueue = promisify(tb.DrainReleaseQueue.async);
    check(await drainQueue(this.#queue, timeoutNs, tokens, tokens.length, count));
    return Array.from(tokens.subarray(0, count[0]), (token) => {
      const array = this.#loans.get(token);
      this.#loans.delete(token);
      return array;
    });
  }

  close() {
    check(tb.Release(this.#queue));
  }
}

function makeAndFreeABuffer() {
  const made = tb.NewBufferFromString(Buffer.from("a\0b"), 3);
  const { data, length } = tb.GetBuffer(made);
  assert.equal(Buffer.from(koffi.view(data, length)).toString(), "a\0b");
  tb.DeleteBuffer(made);
}

async function lendMemory() {
  const lender = new Lender();
  const memory = new Float32Array(4);
  const first = lender.lend(memory);
  const second = make(tb.Retain, first);
  check(tb.Release(first));
  koffi.encode(tb.StorageMutableData(second), "float", 1.5);
  assert.equal(memory[0], 1.5, "the storage is a copy");
  assert.deepEqual(await lender.drain(0), []);
  const returned = lender.drain(60e9);
  check(tb.Release(second));
  assert.deepEqual(await returned, [memory]);
  assert.deepEqual(await lender.drain(0), []);
  lender.close();
}

function readAFile() {
  const values = new Float32Array(view(openTensor()));
  assert.deepEqual([...values], [7, 8, 9, 10]);
  const stats = { struct_size: koffi.sizeof("TB_MemoryStats") };
  check(tb.GetMemoryStats(stats));
  assert.ok(stats.mapped_bytes > 0 && stats.allocated_bytes === 0);
}

function releaseTwice() {
  const tensor = openTensor();
  check(tb.Release(tensor));
  const expected = { code: TB_CODE_INVALID_ARGUMENT, message: /released/ };
  assert.throws(() => check(tb.Release(tensor)), expected);
}

// Finalizers run between tasks, so the view that readAFile left is still unreleased at first.
async function collect() {
  assert.equal(tb.LiveHandleCount(), 1);
  for (let tries = 0; tries < 1000 && tb.LiveHandleCount() > 0; tries++) {
    globalThis.gc();
    await sleep(10);
  }
}

makeAndFreeABuffer();
await lendMemory();
readAFile();
releaseTwice();
await collect();
assert.equal(tb.LiveHandleCount(), 0);
stdout.write("Node: ok\n");
