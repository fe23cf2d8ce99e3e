//! Looks up a text's embeddings, and has ONNX Runtime average them. usage: embed WEIGHTS MODEL

use std::error::Error;

use ort::session::Session;
use ort::value::TensorRef;
use tensorbuf::{DType, File, Tensor};

fn embed(weights: &str, model: &str) -> Result<Vec<f32>, Box<dyn Error>> {
    let table = File::open(weights)?.tensor("embeddings.word_embeddings.weight")?;
    let ids = Tensor::from_vec([101, 7592, 2088, 102], &[4])?;
    let rows = table.take_as(&ids, 0, DType::FLOAT32)?;

    let environment = ort::init().build()?;
    let input = TensorRef::from_array_view((rows.shape().to_vec(), rows.as_slice::<f32>()?))?;
    assert_eq!(input.extract_tensor().1.as_ptr(), rows.as_slice::<f32>()?.as_ptr());
    let mut session = Session::builder(&environment)?.commit_from_file(model)?;
    let outputs = session.run(ort::inputs![input])?;
    Ok(outputs[0].try_extract_tensor::<f32>()?.1.to_vec())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args());
    println!("{:?}", embed(&arguments[1], &arguments[2])?);
    println!("{} live handles", tensorbuf::live_handles()?.len());
    Ok(())
}
