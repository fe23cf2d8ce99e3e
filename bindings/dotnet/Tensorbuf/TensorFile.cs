using System.Runtime.InteropServices;
using System.Text;
using Tensorbuf.Unsafe;
using static Tensorbuf.TensorbufException;

namespace Tensorbuf;

/// <summary>How to open a file.</summary>
public sealed record OpenOptions
{
    /// <summary>Reads every tensor at once. They are then writable, and safe from changes to the file.</summary>
    public bool InMemory { get; init; }

    /// <summary>Maps the file so that its tensors are writable. The file stays as it is.</summary>
    public bool CopyOnWrite { get; init; }

    /// <summary>A power of two. A tensor whose address is no multiple of it is copied.</summary>
    public int Alignment { get; init; }
}

/// <summary>The named tensors of a file in any format that the library reads. They outlive it.</summary>
public sealed unsafe class TensorFile : Resource
{
    internal TensorFile(ulong handle) : base(handle) { }

    /// <summary>A different name for each tensor, in the file's order.</summary>
    public IReadOnlyList<string> Keys
    {
        get
        {
            using Held own = Hold();
            var indices = Enumerable.Range(0, (int)Raw.FileTensorCount(own.Handle));
            return [.. indices.Select(index => Marshal.PtrToStringUTF8((nint)Raw.FileTensorKey(own.Handle, index)) ?? "")];
        }
    }

    /// <summary>A copy of the metadata. A value that is no string is given as JSON.</summary>
    public IReadOnlyDictionary<string, string> Metadata
    {
        get
        {
            using Held own = Hold();
            Dictionary<string, string> entries = [];
            TB_Metadata entry = new() { struct_size = (nuint)sizeof(TB_Metadata) };
            for (long index = 0; index < Raw.FileMetadataCount(own.Handle); index++)
            {
                Check(Raw.FileMetadataAt(own.Handle, index, &entry));
                entries[Encoding.UTF8.GetString(entry.key, checked((int)entry.key_length))] =
                    Encoding.UTF8.GetString(entry.value, checked((int)entry.value_length));
            }
            return entries;
        }
    }

    /// <summary>A new reference to the tensor with this name.</summary>
    public Tensor this[string name]
    {
        get
        {
            using Scratch scratch = new();
            return new(Derive((own, made) => Raw.FindTensor(own, scratch.Text("the name", name), made)));
        }
    }

    /// <summary>Opens a file, the index of a sharded model, or a model's folder.</summary>
    public static TensorFile Open(string path, OpenOptions? options = null)
    {
        options ??= new();
        using Scratch scratch = new();
        TB_OpenOptions* given = scratch.Copy(new TB_OpenOptions
        {
            struct_size = (nuint)sizeof(TB_OpenOptions),
            flags = (options.InMemory ? Raw.OPEN_IN_MEMORY : 0) | (options.CopyOnWrite ? Raw.OPEN_COPY_ON_WRITE : 0),
            alignment = (nuint)options.Alignment,
        });
        return new(Make(made => Raw.OpenFileWithOptions(scratch.Text("the path", path), given, made)));
    }

    /// <summary>Opens a file whose bytes are in memory.</summary>
    public static TensorFile Open(Storage storage) => new(storage.Derive((own, made) => Raw.OpenFileFromStorage(own, null, made)));

    /// <summary>Saves tensors under their names. If it fails, what was at the path stays as it was.</summary>
    public static void Save(string path, IEnumerable<KeyValuePair<string, Tensor>> tensors, SaveOptions? options = null)
    {
        KeyValuePair<string, Tensor>[] entries = [.. tensors];
        using Scratch scratch = new();
        byte** names = scratch.Texts("a name", [.. entries.Select(entry => entry.Key)]);
        ulong* handles = scratch.Copy<ulong>([.. entries.Select(entry => entry.Value.Handle)]);
        Check(Raw.SaveTensors(scratch.Text("the path", path), names, handles, (nuint)entries.Length, (options ?? new()).ToNative(scratch)));
        GC.KeepAlive(entries);
    }

    /// <summary>Saves the whole file in another format or type, a piece at a time.</summary>
    public void Convert(string path, SaveOptions? options = null)
    {
        using Scratch scratch = new();
        TB_ConvertOptions given = new() { struct_size = (nuint)sizeof(TB_ConvertOptions), save = (options ?? new()).ToNative(scratch) };
        Check(Keeping(Raw.ConvertFile(Handle, scratch.Text("the path", path), &given)));
    }
}
