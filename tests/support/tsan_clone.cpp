// QProcess starts a child that shares its parent's memory. TSan takes every child for a copy, and
// aborts. So in its builds the child is one.

#include <sched.h>

#include <cstdarg>

extern "C" {

int __interceptor_clone(int (*start)(void*), void* stack, int flags, void* argument, ...);

int clone(int (*start)(void*), void* stack, int flags, void* argument, ...) noexcept {
    va_list rest;
    va_start(rest, argument);
    int* pidfd = va_arg(rest, int*);
    va_end(rest);
    const int copyingFlags = flags & ~(CLONE_VM | CLONE_VFORK);
    return __interceptor_clone(start, stack, copyingFlags, argument, pidfd, nullptr, nullptr);
}
}
