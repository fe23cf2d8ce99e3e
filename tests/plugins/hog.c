// Takes BYTES of the loader's static thread-local storage.
__attribute__((tls_model("initial-exec"))) static _Thread_local char hoard[BYTES];

char* address_of_hoard(void) { return hoard; }
