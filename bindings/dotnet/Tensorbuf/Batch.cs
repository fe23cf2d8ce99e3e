using Tensorbuf.Unsafe;

namespace Tensorbuf;

/// <summary>How to join tensors.</summary>
public sealed record JoinOptions
{
    /// <summary>The axis of the result along which they follow each other.</summary>
    public int Axis { get; init; }

    /// <summary>One element, which follows a tensor that is shorter than the longest along another axis.</summary>
    public Tensor? Padding { get; init; }

    /// <summary>Of a new result. By default it is the tensors' type, or float32 if they are quantized.</summary>
    public DType? DType { get; init; }

    /// <summary>Where to write the result, which is then returned. With padding, it may be longer.</summary>
    public Tensor? Out { get; init; }

    /// <summary>How values are converted.</summary>
    public CastOptions Cast { get; init; }
}

public sealed unsafe partial class Tensor
{
    /// <summary>The tensors, one after another along an axis that they have.</summary>
    public static Tensor Concatenate(IEnumerable<Tensor> tensors, JoinOptions? options = null) => Join([.. tensors], options ?? new(), 0);

    /// <summary>The tensors, one after another along a new axis.</summary>
    public static Tensor Stack(IEnumerable<Tensor> tensors, JoinOptions? options = null) =>
        Join([.. tensors], options ?? new(), Raw.CONCATENATE_STACK);

    private static Tensor Join(Tensor[] tensors, JoinOptions options, uint flags)
    {
        if (options is { Out: not null, DType: not null })
        {
            throw TensorbufException.Invalid("give DType or Out, not both");
        }
        using Scratch scratch = new();
        ulong* list = scratch.Copy<ulong>([.. tensors.Select(tensor => tensor.Handle)]);
        var (count, padding) = ((nuint)tensors.Length, options.Padding?.Handle ?? 0);
        flags |= (uint)options.Cast;
        if (options.Out is { } target)
        {
            TensorbufException.Check(Raw.ConcatenateInto(target.Handle, list, count, options.Axis, padding, flags));
        }
        Tensor result = options.Out ?? new(Make(made => Raw.Concatenate(list, count, options.Axis, padding, (int)(options.DType ?? 0), flags, made)));
        GC.KeepAlive(tensors);
        GC.KeepAlive(options);
        return result;
    }
}
