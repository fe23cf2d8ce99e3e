using System.Runtime.InteropServices;
using System.Text;

namespace Tensorbuf;

/// <summary>Native copies of a call's arguments, which no other thread can change meanwhile.</summary>
internal sealed unsafe class Scratch : IDisposable
{
    /// <summary>It throws where the default would replace what it cannot convert.</summary>
    public static readonly UTF8Encoding StrictUtf8 = new(false, true);

    private readonly List<nint> blocks = [];

    public T* Copy<T>(ReadOnlySpan<T> items) where T : unmanaged
    {
        // The spare item is a text's NUL, and gives an empty list an address.
        var block = (T*)NativeMemory.AllocZeroed((nuint)items.Length + 1, (nuint)sizeof(T));
        blocks.Add((nint)block);
        items.CopyTo(new Span<T>(block, items.Length));
        return block;
    }

    public T* Copy<T>(T item) where T : unmanaged => Copy(new ReadOnlySpan<T>(in item));

    /// <summary>C would end the text at a NUL, and so name another file or tensor.</summary>
    public byte* Text(string what, string text) =>
        text.Contains('\0') ? throw TensorbufException.Invalid($"{what} contains a NUL") : Copy<byte>(StrictUtf8.GetBytes(text));

    public byte** Texts(string what, string[] texts) => (byte**)Copy<nint>([.. texts.Select(text => (nint)Text(what, text))]);

    public void Dispose() => blocks.ForEach(block => NativeMemory.Free((void*)block));
}
