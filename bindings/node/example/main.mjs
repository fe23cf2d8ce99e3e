// Looks up a text's embeddings, and has ONNX Runtime average them. usage: main.mjs WEIGHTS MODEL
import ort from "onnxruntime-node";
import { liveHandles, open } from "tensorbuf";

async function embed(weights, model) {
  const table = open(weights).get("embeddings.word_embeddings.weight");
  const rows = await table.takeAsync([101, 7592, 2088, 102], { dtype: "float32" });

  const input = new ort.Tensor("float32", rows.view("float32"), rows.shape);
  const session = await ort.InferenceSession.create(model);
  const { mean } = await session.run({ rows: input });
  return [...mean.data];
}

console.log(JSON.stringify(await embed(process.argv[2], process.argv[3])));

// Nothing above was closed, so it is left to the collector, which --expose-gc lets us call.
for (let round = 0; round < 100 && liveHandles().length > 0; round++) {
  gc();
  await new Promise(globalThis.setImmediate);
}
console.log(liveHandles().length, "live handles");
