// Built into every sanitized program, since some tests start them with a bare environment.

// To files, since many tests expect a process to fail and would take a report for that.
#define TO_FILES "log_path=" WEFT_REPORTS "/report"

// Or the allocator reads the clock under its lock, and the fault probe's clock allocates.
#define WITHOUT_CLOCK ":allocator_release_to_os_interval_ms=-1"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

const char* __asan_default_options() {
    return TO_FILES WITHOUT_CLOCK;
}

const char* __ubsan_default_options() {
    return TO_FILES ":print_stacktrace=1";
}

const char* __tsan_default_options() {
    return TO_FILES WITHOUT_CLOCK ":ignore_noninstrumented_modules=1";
}

/// MPI reduces in whichever thread calls it, and orders that with atomics that TSan cannot see.
const char* __tsan_default_suppressions() {
    return "race:addHalves\n";
}

const char* __lsan_default_options() {
    return "print_suppressions=0";
}

/// What other people's libraries keep until exit.
const char* __lsan_default_suppressions() {
    return "leak:libfontconfig.so\n"
           "leak:libmpi.so\n"
           "leak:libopen-pal.so\n"
           "leak:libopen-rte.so\n"
           "leak:libpmix.so\n"
           "leak:libevent_core\n"
           "leak:libhwloc.so\n"
           // Open MPI's components, which it has unloaded by then.
           "leak:<unknown module>\n"
           // Its strings, whose stacks end in libc for lack of frame pointers.
           "leak:vasprintf\n";
}
}
// NOLINTEND(readability-identifier-naming)
