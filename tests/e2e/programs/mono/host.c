// Embeds Mono and runs Game.exe. With an argument, it leaves out the call that loads the module.

#include <mono/jit/jit.h>
#include <mono/metadata/assembly.h>
#include <mono/metadata/mono-config.h>
#include <mono/metadata/profiler.h>

__attribute__((noinline)) static int host_run_scripts(MonoDomain* domain) {
    char* arguments[] = {"Game.exe"};
    return mono_jit_exec(domain, mono_domain_assembly_open(domain, arguments[0]), 1, arguments);
}

int main(int argc, char** argv) {
    (void)argv;
    if (argc == 1) mono_profiler_load("memreel");
    mono_config_parse(NULL);
    MonoDomain* domain = mono_jit_init("host");
    const int status = host_run_scripts(domain);
    mono_jit_cleanup(domain);
    return status;
}
