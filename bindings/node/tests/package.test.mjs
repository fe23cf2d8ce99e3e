// What only this package promises. tests/conformance has what all of them do.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { stat } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, afterEach, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath, URL } from "node:url";
import { Worker } from "node:worker_threads";

import * as tb from "tensorbuf";
import { Fence, Tensor } from "tensorbuf";
import { raw } from "tensorbuf/unsafe";

const require = createRequire(import.meta.url);
const cwd = fileURLToPath(new URL(".", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "tensorbuf "));
const inWorker = (code, workerData) =>
  new Worker(
    `const tb = require(${JSON.stringify(require.resolve("tensorbuf"))});
     const { parentPort, workerData } = require("node:worker_threads"); ${code}`,
    { eval: true, workerData },
  );

async function collect() {
  gc();
  await setTimeout(1);
}

after(() => rmSync(folder, { recursive: true }));
afterEach(async () => {
  for (let round = 0; round < 100 && tb.memoryStats().liveHandles > 0; round++) await collect();
  assert.deepEqual([tb.liveHandles(), tb.memoryStats().liveStorages], [[], 0]);
});

test("CommonJS and ESM get the same classes", () => {
  assert.equal(require("tensorbuf").Tensor, Tensor);
  assert.equal(raw.TypeName(1), "float32");
});

test("a view shares the bytes, and outlasts close and collection", async () => {
  let tensor = Tensor.zeros("float32", [1 << 20]);
  const [first, second] = [tensor.view(), tensor.view().subarray(5)];
  first[5] = 7;
  assert.equal(tensor.toTypedArray()[5], 7);
  tensor[Symbol.dispose]();
  assert.throws(() => tensor.size, { code: "INVALID_ARGUMENT", message: /closed/ });
  tensor = null;
  await collect();
  assert.equal(second.fill(1)[0] + first.at(-1), 2);
});

test("a read-only tensor gives only copies", () => {
  const path = join(folder, "mapped.safetensors");
  tb.save(path, { w: Tensor.from([1.5, 2]).cast("bfloat16"), i: Tensor.from([3]) });
  assert.throws(() => tb.open(path).get("i").view(), { code: "FAILED_PRECONDITION" });
  tb.open(path).get("i").toTypedArray().fill(0n);
  tb.open(path, { copyOnWrite: true }).get("i").view().fill(0n);
  assert.deepEqual(tb.open(path).get("i").toTypedArray(), BigInt64Array.of(3n));
  assert.deepEqual(tb.open(path).get("w").toTypedArray(), Float32Array.of(1.5, 2));
});

test("bad arguments are errors", () => {
  const one = Tensor.from([1]);
  class Liar extends Uint8Array {
    byteLength = 1 << 30;
    length = 1 << 30;
  }
  assert.deepEqual(Tensor.from(new Liar(2)).shape, [2]);
  for (const call of [
    () => Tensor.from([1], [2]),
    () => Tensor.fromStrings(["a"], [2]),
    () => Tensor.fromStrings(["\ud800"]),
    () => Tensor.zeros("constructor", [1]),
    () => Tensor.zeros("int8", [0.5]),
    () => one.transpose([2 ** 32]),
    () => one.toTypedArray("float16"),
    () => one.withQuantization({ scales: [1, 2], zeroPoints: [1] }),
    () => tb.open("a\0b"),
    () => Fence.retain(one.handle),
  ]) {
    assert.throws(call, { name: "TensorbufError", code: "INVALID_ARGUMENT" }, String(call));
  }
  assert.throws(() => one.index(2 ** 32, 0), RangeError);
  assert.throws(() => one.index(0, 0.5), TypeError);
  assert.throws(() => Tensor.from([[1]]), TypeError);
  assert.throws(() => new Tensor(Symbol(), one.handle, 0), TypeError);
  assert.throws(() => one.broadcast([2 ** 50]).toTypedArray(), RangeError);
});

test("plain numbers convert alike, whole or not", () => {
  const bytes = Tensor.zeros("uint8", [2]);
  bytes.copyFrom([300, 1]);
  assert.deepEqual(bytes.toTypedArray(), Uint8Array.of(255, 1));
  assert.deepEqual(tb.stack([[1], [0.5]]).toTypedArray(), Float64Array.of(1, 0.5));
  assert.deepEqual(Tensor.from(-0).toTypedArray(), Float64Array.of(-0));
  assert.equal(
    Tensor.from(1)
      .cast("int8")
      .broadcast([2 ** 30, 2 ** 31])
      .transpose().shape[0],
    2 ** 31,
  );
});

test("work that waits for a fence leaves Node's pool free", async () => {
  const { signal, fence } = Fence.create();
  const tensor = Tensor.zeros("int8", [1]);
  tensor.attachFence(fence, "write");
  const casts = Array.from({ length: 8 }, () => tensor.castAsync("float32"));
  await stat(folder);
  signal.succeed();
  assert.equal((await Promise.all(casts))[7].dtype, "float32");
});

test("a view that a worker has sent away outlasts it", () => {
  // Those bytes are never freed, so this runs in a process of its own.
  const inner = `
    const view = require("tensorbuf").Tensor.zeros("uint8", [1 << 24]).view().fill(7);
    const stream = new ReadableStream({ type: "bytes", start: (source) => source.enqueue(view) });
    stream.getReader().read().then(({ value }) => require("node:worker_threads").parentPort.postMessage(value, [value.buffer]));`;
  const outer = `
    const worker = new (require("node:worker_threads").Worker)(${JSON.stringify(inner)}, { eval: true });
    worker.on("message", (bytes) => worker.on("exit", () => console.log(String(bytes.at(-1)))));`;
  assert.equal(execFileSync(process.execPath, ["-e", outer], { cwd }).toString(), "7\n");
});

test("long work goes on after its inputs are closed", async () => {
  const [source, copy] = ["a.npz", "b.safetensors"].map((name) => join(folder, name));
  const table = Tensor.from([1, 2, 3, 4], [2, 2]);
  const work = [
    table.castAsync("int8"),
    table.takeAsync([1]),
    tb.saveAsync(source, new Map([["w", table]])),
  ];
  table.close();
  gc();
  const [cast, rows] = await Promise.all(work);
  assert.deepEqual([cast.toTypedArray(), rows.shape], [Int8Array.of(1, 2, 3, 4), [1, 2]]);
  await (
    await tb.openAsync(source, { inMemory: true })
  ).convertAsync(copy, { metadata: { a: "é" } });
  assert.deepEqual(tb.open(copy).metadata(), new Map([["a", "é"]]));
  await assert.rejects(tb.open(copy).getAsync("x"), { code: "NOT_FOUND", message: /"x"/ });
});

test("a worker fills a tensor behind a fence", async () => {
  const { signal, fence } = Fence.create();
  const tensor = Tensor.zeros("uint8", [2]);
  const handles = [tensor.attachFence(fence, "write").detach(), signal.detach()];
  await assert.rejects(fence.wait({ signal: AbortSignal.abort("no") }), /no/);
  await assert.rejects(tensor.ready("read", { signal: AbortSignal.timeout(5) }), {
    name: "TimeoutError",
  });
  const worker = inWorker(
    `tb.Tensor.unsafeAdopt(workerData[0]).view().fill(9); tb.Signal.unsafeAdopt(workerData[1]).succeed();`,
    handles,
  );
  await Promise.all([fence.wait(), tensor.ready(), once(worker, "exit")]);
  assert.deepEqual(tensor.toTypedArray(), Uint8Array.of(9, 9));
});

test("a worker that is ended in the middle of things leaves nothing behind", async () => {
  const { signal, fence } = Fence.create();
  const worker = inWorker(
    `globalThis.kept = [tb.Fence.retain(workerData), tb.Tensor.zeros("int8", [1 << 20]).view()];
     kept[0].wait();
     globalThis.buffer = new tb.NativeBuffer(tb.Storage.zeros(8));
     kept.push(tb.Tensor.zeros("int8", [1 << 24]));
     kept[2].castAsync("float32");
     parentPort.postMessage(0);`,
    fence.handle,
  );
  await once(worker, "message");
  await worker.terminate();
  signal.succeed();
});

test("a loop that never yields frees what it drops", () => {
  for (let round = 0; round < 300; round++) Tensor.zeros("uint8", [16 << 20]).transpose();
  assert.ok(tb.memoryStats().peakAllocatedBytes < 2 ** 30);
});

test("the manual's examples print what they say", () => {
  const page = readFileSync(new URL("../../../docs/node.md", import.meta.url), "utf8");
  const blocks = [...page.matchAll(/```js\n(.*?)```/gs)].map((match) => match[1]);
  const code = blocks
    .join("")
    .replace('"model.safetensors"', JSON.stringify(join(folder, "m.safetensors")));
  const printed = execFileSync(process.execPath, ["--input-type=module"], { input: code, cwd });
  const promised = [...code.matchAll(/\/\/ => (.*)/g)].map((match) => match[1]);
  assert.ok(promised.length > 0);
  assert.deepEqual(printed.toString().trim().split("\n"), promised);
});
