using Tensorbuf.Unsafe;

namespace Tensorbuf;

/// <summary>How to save. The path's suffix names the format.</summary>
public sealed record SaveOptions
{
    /// <summary>A type for every floating-point or quantized tensor. A value that it would spoil is an error.</summary>
    public DType? DType { get; init; }

    /// <summary>Shell patterns for the names of tensors that keep their type.</summary>
    public IEnumerable<string> KeepDType { get; init; } = [];

    /// <summary>Clamps a value that would be spoiled.</summary>
    public bool Saturate { get; init; }

    /// <summary>Deflates an npz.</summary>
    public bool Compress { get; init; }

    /// <summary>Splits a larger safetensors model into shards.</summary>
    public long? MaxShardBytes { get; init; }

    /// <summary>By default there is none, or a converted file keeps its own.</summary>
    public IReadOnlyDictionary<string, string>? Metadata { get; init; }

    internal unsafe TB_SaveOptions* ToNative(Scratch scratch)
    {
        string[] patterns = [.. KeepDType];
        nint[]? entries = Metadata?.Select(entry => (nint)scratch.Copy(new TB_Metadata
        {
            struct_size = (nuint)sizeof(TB_Metadata),
            key = scratch.Text(nameof(Metadata), entry.Key),
            value = scratch.Text(nameof(Metadata), entry.Value),
        })).ToArray();
        return scratch.Copy(new TB_SaveOptions
        {
            struct_size = (nuint)sizeof(TB_SaveOptions),
            flags = (Saturate ? Raw.COPY_SATURATE : 0) | (Compress ? Raw.SAVE_COMPRESS : 0),
            dtype = (int)(DType ?? 0),
            keep_dtype = scratch.Texts(nameof(KeepDType), patterns),
            keep_dtype_count = (nuint)patterns.Length,
            metadata = entries == null ? null : (TB_Metadata**)scratch.Copy<nint>(entries),
            metadata_count = (nuint)(entries?.Length ?? 0),
            max_shard_bytes = MaxShardBytes ?? 0,
        });
    }
}
