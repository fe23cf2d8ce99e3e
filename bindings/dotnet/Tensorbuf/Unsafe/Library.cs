using System.Reflection;
using System.Runtime.InteropServices;

namespace Tensorbuf.Unsafe;

/// <summary>Chooses the copy of the library that this process uses.</summary>
internal static unsafe partial class Library
{
    public const string Name = "libtensorbuf.so.1";
    private const int Now = 2, NoLoad = 4;

    private static readonly Lazy<nint> Module = new(Load);

    public static void Register() =>
        NativeLibrary.SetDllImportResolver(typeof(Library).Assembly, (name, _, _) => name == Name ? Module.Value : 0);

    // The process's own copy comes first, so that handles pass to its plugins and other languages.
    private static nint Load()
    {
        nint module = dlopen(Name, Now | NoLoad);
        if (module == 0 || Call(module, "TB_Version") < Raw.VERSION)
        {
            string? folder = Environment.GetEnvironmentVariable("TENSORBUF_LIB_DIR");
            module = string.IsNullOrEmpty(folder)
                ? NativeLibrary.Load(Name, Assembly.GetExecutingAssembly(), null)
                : NativeLibrary.Load(Path.Combine(folder, Name));
        }
        // Native code may release a wrapped array after the runtime has ended.
        Call(module, "TB_PrepareForExit");
        return module;
    }

    private static int Call(nint module, string function) =>
        ((delegate* unmanaged<int>)NativeLibrary.GetExport(module, function))();

    [LibraryImport("libdl.so.2", StringMarshalling = StringMarshalling.Utf8)]
    private static partial nint dlopen(string path, int flags);
}
