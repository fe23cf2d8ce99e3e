using Tensorbuf.Unsafe;

namespace Tensorbuf;

/// <summary>What a tensor's integers stand for: scale * (integer - zero point).</summary>
/// <param name="Scales">One, or one for each position along the axis, or one for each block.</param>
/// <param name="ZeroPoints">As many, or null for zeros.</param>
/// <param name="Axis">The axis along which they vary.</param>
/// <param name="BlockSize">How many neighbours along it share them, or 0 unless it is blockwise.</param>
public sealed record Quantization(float[] Scales, long[]? ZeroPoints = null, int Axis = 0, long BlockSize = 0);

public sealed unsafe partial class Tensor
{
    /// <summary>A copy of the parameters, or null if the tensor is not quantized.</summary>
    public Quantization? Quantization => FromSpec(spec =>
    {
        TB_Quantization* found = spec.quantization;
        int count = found == null ? 0 : checked((int)found->count);
        return found == null ? null : new Quantization(
            new Span<float>(found->scales, count).ToArray(), new Span<long>(found->zero_points, count).ToArray(), found->axis, found->block_size);
    });

    /// <summary>A view in another shape, of which one size may be -1. It fails rather than copy.</summary>
    public Tensor Reshape(params long[] shape) =>
        View((scratch, own, made) => Raw.Reshape(own, scratch.Copy<long>(shape), shape.Length, made));

    /// <summary>A read-only view that repeats the tensor to fill a shape, by NumPy's rule.</summary>
    public Tensor Broadcast(params long[] shape) =>
        View((scratch, own, made) => Raw.Broadcast(own, scratch.Copy<long>(shape), shape.Length, made));

    /// <summary>A view with the axes in this order, or reversed if none is given.</summary>
    public Tensor Transpose(params int[] axes) =>
        View((scratch, own, made) => Raw.Transpose(own, axes.Length == 0 ? null : scratch.Copy<int>(axes), axes.Length, made));

    /// <summary>A view of <paramref name="count"/> positions along an axis. Nothing is clamped.</summary>
    public Tensor Slice(int axis, long start, long count, long step = 1) =>
        new(Derive((own, made) => Raw.Slice(own, axis, start, count, step, made)));

    /// <summary>A view of one position along an axis, without that axis.</summary>
    public Tensor Index(int axis, long index) => new(Derive((own, made) => Raw.Index(own, axis, index, made)));

    /// <summary>A view of the same bits as another type. The last axis grows or shrinks to match.</summary>
    public Tensor Bitcast(DType dtype) => new(Derive((own, made) => Raw.Bitcast(own, (int)dtype, made)));

    /// <summary>A view of what is stored: a quantized tensor's integers, or a sparse one's values.</summary>
    public Tensor RawView() => new(Derive(Raw.RawView));

    /// <summary>A view through which nothing can be written.</summary>
    public Tensor AsReadOnly() => new(Derive(Raw.RetainReadOnly));

    /// <summary>The same tensor under another name.</summary>
    public Tensor WithName(string name) => View((scratch, own, made) => Raw.Rename(own, scratch.Text("the name", name), made));

    /// <summary>A view of the same integers under these parameters. To quantize values, copy them to one.</summary>
    public Tensor WithQuantization(Quantization quantization)
    {
        var (scales, zeroPoints, axis, blockSize) = quantization;
        if (zeroPoints != null && zeroPoints.Length != scales.Length)
        {
            throw TensorbufException.Invalid("ZeroPoints and Scales differ in length");
        }
        return View((scratch, own, made) => Raw.WithQuantization(own, scratch.Copy(new TB_Quantization
        {
            struct_size = (nuint)sizeof(TB_Quantization),
            scales = scratch.Copy<float>(scales),
            zero_points = zeroPoints == null ? null : scratch.Copy<long>(zeroPoints),
            count = (nuint)scales.Length,
            axis = axis,
            block_size = blockSize,
        }), made));
    }

    private delegate int Viewer(Scratch scratch, ulong handle, ulong* made);

    private Tensor View(Viewer call)
    {
        using Scratch scratch = new();
        return new(Derive((own, made) => call(scratch, own, made)));
    }
}
