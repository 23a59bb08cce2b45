// Does the jobs that its arguments name, each on a thread of its own and the first on the main thread, until
// it is killed. Each job checks that nothing has disturbed it. The file `counts` has a Counts for each.

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

typedef volatile struct Counts {
    uint64_t rounds;
    uint64_t interruptions;  // an EINTR or a short transfer
    uint64_t faults;         // anything else
} Counts;

enum { kMaxJobs = 32, kTransferBytes = 1 << 20, kPieceBytes = 1 << 15 };

static uint64_t microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void check_wait(Counts* counts, int has_failed) {
    if (has_failed) ++*(errno == EINTR ? &counts->interruptions : &counts->faults);
}

static void churn(Counts* counts) {
    static __thread unsigned char* blocks[64];
    static __thread size_t sizes[64];
    static __thread unsigned seed;
    for (int step = 0; step < 500; ++step) {
        const int i = rand_r(&seed) % 64;
        if (blocks[i] != NULL && (blocks[i][0] != i || blocks[i][sizes[i] - 1] != i)) ++counts->faults;
        sizes[i] = 1 + rand_r(&seed) % (step == 0 ? 300000 : 3000);
        if (step % 4 != 0) free(blocks[i]);
        blocks[i] = step % 4 == 0   ? realloc(blocks[i], sizes[i])
                    : step % 4 == 1 ? malloc(sizes[i])
                    : step % 4 == 2 ? calloc(1, sizes[i])
                                    : memalign(64, sizes[i]);
        blocks[i][0] = blocks[i][sizes[i] - 1] = i;
    }
}

// The others that never block rest now and then, to leave the processor to the test.
static void allocate(Counts* counts) {
    churn(counts);
    usleep(300);
}

// Nearly all its time is spent inside the allocator.
static void allocate_only(Counts* counts) {
    for (int i = 0; i < 1000; ++i) {
        void* block = calloc(1, 5000);
        counts->faults += block == NULL;
        free(block);
    }
}

static void load_only(Counts* counts) {
    void* library = dlopen("libm.so.6", RTLD_NOW);
    double (*root)(double) = library != NULL ? dlsym(library, "cbrt") : NULL;
    if (root == NULL || root(8) != 2 || dlclose(library) != 0) ++counts->faults;
}

static void load_library(Counts* counts) {
    load_only(counts);
    usleep(1000);
}

// Since glibc 2.41, fork blocks all signals. A SIGCHLD that came meanwhile would end another thread's wait,
// with or without memreel. So the child ends only when its parent is back.
static void fork_child(Counts* counts) {
    int parent_is_back[2];
    if (pipe(parent_is_back) != 0) abort();
    const pid_t child = fork();
    // Closing is not enough, as another job's child may have inherited the pipe.
    if (child != 0 && write(parent_is_back[1], "", 1) != 1) abort();
    close(parent_is_back[1]);
    if (child == 0) {
        // Where Yama is on, memreel could not detach from it otherwise.
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        free(malloc(100));
        _exit(read(parent_is_back[0], &(char){0}, 1) == 1 ? 42 : 1);
    }
    close(parent_is_back[0]);
    int status = 0;
    if (waitpid(child, &status, 0) != child || !WIFEXITED(status) || WEXITSTATUS(status) != 42)
        ++counts->faults;
    usleep(20000);
}

static void* allocate_once(void* result) {
    free(malloc(100));
    return result;
}

static void start_thread(Counts* counts) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, allocate_once, NULL) != 0 || pthread_join(thread, NULL) != 0)
        ++counts->faults;
    usleep(2000);
}

static void sleep_fully(Counts* counts) {
    const uint64_t began = microseconds();
    const int has_failed = nanosleep(&(struct timespec){0, 30000000}, NULL) != 0;
    check_wait(counts, has_failed);
    if (!has_failed && microseconds() - began < 30000) ++counts->faults;
}

static void wait_in_epoll(Counts* counts) {
    const int events = epoll_create1(0);
    const uint64_t began = microseconds();
    const int has_failed = epoll_wait(events, &(struct epoll_event){0}, 1, 30) != 0;
    check_wait(counts, has_failed);
    if (!has_failed && microseconds() - began < 30000) ++counts->faults;
    close(events);
}

static void wait_for_no_signal(Counts* counts) {
    sigset_t none;
    sigemptyset(&none);
    check_wait(counts, sigtimedwait(&none, NULL, &(struct timespec){0, 30000000}) != -1 || errno != EAGAIN);
}

static void ignore_signal(int number) { (void)number; }

// A round ends only when a signal interrupts the wait.
static void wait_for_signal(Counts* counts) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
    if (counts->rounds != 0) pause();
}

// A slow process at the other end of a socket, which sends or checks an endless series of bytes.
static int start_peer(Counts* counts, int sends) {
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    if (fork() != 0) return close(ends[1]), ends[0];
    close(ends[0]);
    static unsigned char piece[kPieceBytes];
    for (uint64_t position = 0;; usleep(2000)) {
        for (size_t i = 0; sends && i < sizeof piece; ++i) piece[i] = (position + i) % 251;
        const ssize_t size = sends ? write(ends[1], piece, sizeof piece) : read(ends[1], piece, sizeof piece);
        if (size <= 0) _exit(0);
        for (ssize_t i = 0; i < size; i += 97) counts->faults += piece[i] != (position + i) % 251;
        position += size;
    }
}

static void transfer(Counts* counts, int receives) {
    static __thread unsigned char* bytes;
    static __thread uint64_t position;
    static __thread int peer;
    if (bytes == NULL) {
        peer = start_peer(counts, receives);
        bytes = malloc(kTransferBytes + 251);
        for (size_t i = 0; i < kTransferBytes + 251; ++i) bytes[i] = i % 251;
    }
    const ssize_t size = receives ? recv(peer, bytes, kTransferBytes, MSG_WAITALL)
                                  : write(peer, bytes + position % 251, kTransferBytes);
    if (size < 0) return check_wait(counts, 1);
    counts->interruptions += size != kTransferBytes;
    for (ssize_t i = 0; receives && i < size; i += 97) counts->faults += bytes[i] != (position + i) % 251;
    position += size;
}

static void send_much(Counts* counts) { transfer(counts, 0); }
static void receive_much(Counts* counts) { transfer(counts, 1); }

static void send_file(Counts* counts) {
    enum { kFileBytes = 251 * 4096 };
    static __thread int peer, file;
    if (file == 0) {
        peer = start_peer(counts, 0);
        FILE* stream = tmpfile();
        for (int i = 0; i < kFileBytes; ++i) fputc(i % 251, stream);
        fflush(stream);
        file = fileno(stream);
    }
    for (off_t offset = 0; offset < kFileBytes; counts->interruptions += offset != kFileBytes)
        sendfile(peer, file, &offset, kFileBytes - offset);
}

static void splice_from_pipe(Counts* counts) {
    enum { kPipeBytes = 251 * 2048 };
    static __thread int peer, ends[2];
    static char bytes[kPipeBytes];
    if (peer == 0) {
        peer = start_peer(counts, 0);
        for (int i = 0; i < kPipeBytes; ++i) bytes[i] = i % 251;
        if (pipe(ends) != 0 || fcntl(ends[0], F_SETPIPE_SZ, kPipeBytes) < 0) abort();
    }
    counts->faults += write(ends[1], bytes, kPipeBytes) != kPipeBytes;
    // It asks for more than there is, so what finishes it must not wait for the rest.
    for (ssize_t left = kPipeBytes; left > 0; counts->interruptions += left != 0)
        left -= splice(ends[0], NULL, peer, NULL, kTransferBytes, 0);
}

enum { kMessages = 4, kMessageBytes = 251 * 512 };

// Each message has two pieces.
static void describe_messages(struct mmsghdr* messages, struct iovec* pieces, unsigned char* bytes) {
    for (int i = 0; i < 2 * kMessages; ++i)
        pieces[i] = (struct iovec){bytes + i * kMessageBytes / 2, kMessageBytes / 2};
    for (int i = 0; i < kMessages; ++i)
        messages[i] = (struct mmsghdr){{.msg_iov = pieces + 2 * i, .msg_iovlen = 2}};
}

static void send_messages(Counts* counts) {
    static unsigned char bytes[kMessages * kMessageBytes];
    static int peer;
    if (peer == 0) {
        peer = start_peer(counts, 0);
        for (size_t i = 0; i < sizeof bytes; ++i) bytes[i] = i % 251;
    }
    struct mmsghdr messages[kMessages];
    describe_messages(messages, (struct iovec[2 * kMessages]){{0}}, bytes);
    counts->interruptions += sendmmsg(peer, messages, kMessages, 0) != kMessages;
    for (int i = 0; i < kMessages; ++i) counts->interruptions += messages[i].msg_len != kMessageBytes;
}

// The kernel may have gone on to the next message before the thread stops, so only the last is sure to be
// full.
static void receive_messages(Counts* counts) {
    static unsigned char bytes[kMessages * kMessageBytes];
    static uint64_t position;
    static int peer;
    if (peer == 0) peer = start_peer(counts, 1);
    struct mmsghdr messages[kMessages];
    describe_messages(messages, (struct iovec[2 * kMessages]){{0}}, bytes);
    const int done = recvmmsg(peer, messages, kMessages, MSG_WAITALL, NULL);
    counts->interruptions += done != kMessages || messages[kMessages - 1].msg_len != kMessageBytes;
    for (int i = 0; i < done; position += messages[i++].msg_len) {
        for (unsigned at = 0; at < messages[i].msg_len; at += 97)
            counts->faults += bytes[i * kMessageBytes + at] != (position + at) % 251;
    }
}

// A process that writes the next byte of a series every two milliseconds.
static void start_dripping(int end, int other_end) {
    if (fork() != 0) return (void)close(end);
    close(other_end);
    for (unsigned char byte = 0; write(end, &byte, 1) == 1; usleep(2000)) ++byte;
    _exit(0);
}

enum { kDrips = 12 };

static void check_drips(Counts* counts, const unsigned char* bytes, ssize_t size) {
    static __thread unsigned char next;
    counts->interruptions += size != kDrips;
    for (ssize_t i = 0; i < size; ++i) counts->faults += bytes[i] != next++;
}

static void receive_datagrams(Counts* counts) {
    static __thread int ends[2];
    if (ends[0] == 0 && socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0) start_dripping(ends[1], ends[0]);
    unsigned char bytes[kDrips];
    struct iovec pieces[kDrips];
    struct mmsghdr messages[kDrips];
    for (int i = 0; i < kDrips; ++i) {
        pieces[i] = (struct iovec){bytes + i, 1};
        messages[i] = (struct mmsghdr){{.msg_iov = pieces + i, .msg_iovlen = 1}};
    }
    check_drips(counts, bytes, recvmmsg(ends[0], messages, kDrips, 0, NULL));
}

static void read_to_low_water_mark(Counts* counts) {
    static __thread int ends[2];
    if (ends[0] == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0) {
        setsockopt(ends[0], SOL_SOCKET, SO_RCVLOWAT, &(int){kDrips}, sizeof(int));
        start_dripping(ends[1], ends[0]);
    }
    unsigned char bytes[kDrips];
    check_drips(counts, bytes, readv(ends[0], (struct iovec[]){{bytes, 5}, {bytes + 5, kDrips - 5}}, 2));
}

static void read_terminal(Counts* counts) {
    static __thread int terminal;
    if (terminal == 0) {
        const int master = posix_openpt(O_RDWR | O_NOCTTY);
        struct termios settings;
        if (unlockpt(master) != 0 ||
            tcgetattr(terminal = open(ptsname(master), O_RDWR | O_NOCTTY), &settings))
            abort();
        cfmakeraw(&settings);
        settings.c_cc[VMIN] = kDrips;
        tcsetattr(terminal, TCSANOW, &settings);
        start_dripping(master, terminal);
    }
    unsigned char bytes[kDrips];
    check_drips(counts, bytes, read(terminal, bytes, kDrips));
}

static void wait_on_socket(Counts* counts) {
    static __thread int ends[2];
    if (ends[0] == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0)
        setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 30000}, sizeof(struct timeval));
    // The kernel counts this one in ticks of up to 10 ms, which lag when a virtual machine is held up.
    struct timespec began, ended;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &began);
    const int has_failed = read(ends[0], &(char){0}, 1) != -1 || errno != EAGAIN;
    check_wait(counts, has_failed);
    clock_gettime(CLOCK_MONOTONIC_COARSE, &ended);
    const long waited = (ended.tv_sec - began.tv_sec) * 1000000000 + ended.tv_nsec - began.tv_nsec;
    if (!has_failed && waited < 15000000) ++counts->faults;
}

// Waits for two timers in one call. A kernel or a container may lack these two ways to do so.
static void wait_for_events(Counts* counts) {
    static __thread aio_context_t context;
    if (context == 0 && syscall(SYS_io_setup, 2, &context) != 0) return wait_in_epoll(counts);
    struct iocb polls[2];
    for (int i = 0; i < 2; ++i) {
        const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
        timerfd_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1 + i * 25000000}}, NULL);
        polls[i] = (struct iocb){
            .aio_data = 1 + i, .aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = timer, .aio_buf = EPOLLIN};
    }
    counts->faults += syscall(SYS_io_submit, context, 2, (struct iocb*[]){polls, polls + 1}) != 2;
    struct io_event events[2];
    for (long done = 0; done < 2; counts->interruptions += done != 2) {
        const long more = syscall(SYS_io_getevents, context, 2 - done, 2 - done, events + done, NULL);
        if (more > 0) done += more;
    }
    counts->faults += events[0].data + events[1].data != 3;
    for (int i = 0; i < 2; ++i) close(polls[i].aio_fildes);
}

static void wait_for_completions(Counts* counts) {
    static __thread struct io_uring_params layout;
    static __thread int ring;
    static __thread char* queues;
    if (ring == 0 && (ring = syscall(SYS_io_uring_setup, 2, &layout)) > 0) {
        static const struct __kernel_timespec kTime = {0, 25000000};
        queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
        struct io_uring_sqe* entries =
            mmap(NULL, 128, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
        // Any timer ends the wait, so only the last may be one.
        entries[0] = (struct io_uring_sqe){.opcode = IORING_OP_NOP};
        entries[1] = (struct io_uring_sqe){.opcode = IORING_OP_TIMEOUT, .addr = (uintptr_t)&kTime, .len = 1};
        for (unsigned i = 0; i < 2; ++i) ((unsigned*)(queues + layout.sq_off.array))[i] = i;
    }
    if (ring < 0) return wait_in_epoll(counts);
    _Atomic unsigned* completed = (void*)(queues + layout.cq_off.tail);
    const unsigned wanted = *(_Atomic unsigned*)(queues + layout.sq_off.tail) += 2;
    counts->faults += syscall(SYS_io_uring_enter, ring, 2, 2, IORING_ENTER_GETEVENTS, NULL, 0) != 2;
    counts->interruptions += *completed != wanted;
    while (*completed != wanted) usleep(1000);
    *(_Atomic unsigned*)(queues + layout.cq_off.head) = wanted;
}

static volatile pid_t* job_threads;

// Signals that the program ignores, for the process and for each thread. They come from another process,
// which goes on while this one is stopped.
static void receive_ignored_signals(Counts* counts) {
    const pid_t parent = getpid();
    signal(SIGHUP, SIG_IGN);
    if (counts->rounds == 0 && fork() == 0) {
        for (unsigned sent = 0; getppid() == parent; usleep(150), ++sent) {
            kill(parent, sent % 2 == 0 ? SIGHUP : SIGWINCH);
            if (job_threads[sent % kMaxJobs] != 0) tgkill(parent, job_threads[sent % kMaxJobs], SIGURG);
        }
        _exit(0);
    }
    wait_in_epoll(counts);
}

// SIGCHLD is addressed to this thread, and comes whenever the child stops or goes on.
static void have_restless_child(Counts* counts) {
    const pid_t parent = getpid();
    if (counts->rounds == 0 && fork() == 0) {
        const pid_t child = getpid();
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (fork() != 0) _exit(pause());
        for (int sent = 0; getppid() == child && kill(parent, 0) == 0; usleep(150))
            kill(child, ++sent % 2 == 0 ? SIGCONT : SIGSTOP);
        _exit(0);
    }
    wait_in_epoll(counts);
}

static char** all_arguments;

// Does what a letter in the FIFO `orders` says: `f` forks, and `e` runs this program anew.
static void obey(Counts* counts) {
    static int orders;
    if (orders == 0 && (mkfifo("orders", 0600) == 0 || errno == EEXIST))
        orders = open("orders", O_RDWR | O_CLOEXEC);
    char letter = 0;
    if (poll(&(struct pollfd){orders, POLLIN}, 1, 30) != 1 || read(orders, &letter, 1) != 1) return;
    if (letter == 'f') return fork_child(counts);
    execv(all_arguments[0], all_arguments);
    ++counts->faults;
}

static void read_device(Counts* counts) {
    static char bytes[kTransferBytes];
    const int device = open("/dev/urandom", O_RDONLY);
    counts->interruptions += read(device, bytes, sizeof bytes) != sizeof bytes;
    close(device);
}

#ifdef __aarch64__

#define GENERAL "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,18,19,20,21,22,23,24,25,26,27"
#define VECTORS "0,1,7,8,15,16,31"

// Spins with known values in registers, the flags, the rounding mode and errno. No thread can be borrowed in
// the first loop, which needs x17. With SVE, the whole vectors count, and the predicates.
static void keep_registers(Counts* counts) {
    register uint64_t changed __asm__("x0");
    register uint64_t has_sve __asm__("x28") = getauxval(AT_HWCAP) & HWCAP_SVE;
    errno = EDOM;
    __asm__ volatile(
        ".arch_extension sve\n"
        "mov x1, 0xc00000\n msr fpcr, x1\n mov x1, 0xb0000000\n msr nzcv, x1\n"
        ".irp n, " GENERAL
        ",17\n mov x\\n, \\n\n .endr\n"
        ".irp n, " VECTORS
        "\n dup v\\n\\().2d, x5\n .endr\n"
        "cbz x28, 1f\n"
        ".irp n, " VECTORS
        "\n dup z\\n\\().d, 5\n .endr\n"
        "ptrue p0.d\n ptrue p15.b, vl7\n wrffr p15.b\n"
        "1: mov x0, 0x80000\n 2: sub x0, x0, 1\n cbnz x0, 2b\n"
        "sub x1, x17, 16\n"
        "mov x0, 0x200000\n 3: sub x0, x0, 1\n cbnz x0, 3b\n"
        "bl 4f\n 4:\n"
        ".macro expect name, value\n mov x17, \\value\n eor \\name, \\name, x17\n orr x0, x0, \\name\n "
        ".endm\n"
        ".irp n, " GENERAL
        "\n expect x\\n, \\n\n .endr\n"
        "mrs x1, nzcv\n expect x1, 0xb0000000\n mrs x1, fpcr\n expect x1, 0xc00000\n msr fpcr, xzr\n"
        ".irp n, " VECTORS
        "\n mov x1, v\\n\\().d[1]\n expect x1, 5\n .endr\n"
        "cbz x28, 5f\n"
        ".irp n, " VECTORS
        "\n lastb x1, p0, z\\n\\().d\n expect x1, 5\n .endr\n"
        "cntp x1, p15, p15.b\n expect x1, 7\n rdffr p1.b\n cntp x1, p1, p1.b\n expect x1, 7\n"
        "5: .purgem expect\n"
        : "=&r"(changed)
        : "r"(has_sve)
        : "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15",
          "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x30", "v0",
          "v1", "v7", "v8", "v15", "v16", "v31", "cc", "memory");
    const int has_changed = changed != 0;
    counts->faults += has_changed || errno != EDOM;
}

#else

// Spins with known values in registers, the carry and direction flags, the red zone and errno.
static void keep_registers(Counts* counts) {
    uint64_t changed = 0;
    errno = EDOM;
    __asm__ volatile(
        "lea -128(%%rsp), %%rsp\n"
        ".irp name, rbx, rdx, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15\n mov $12345, %%\\name\n .endr\n"
        ".irp n, 0, 1, 7, 15\n movq %%rbx, %%xmm\\n\n .endr\n"
        "mov %%rbx, -8(%%rsp)\n mov %%rbx, -128(%%rsp)\n"
        "mov $3000000, %%ecx\n stc\n std\n"
        "1: loop 1b\n"
        "setnc %%al\n"
        ".irp name, rbx, rdx, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15\n"
        " xor $12345, %%\\name\n or %%\\name, %%rax\n .endr\n"
        ".irp n, 0, 1, 7, 15\n movq %%xmm\\n, %%rbx\n xor $12345, %%rbx\n or %%rbx, %%rax\n .endr\n"
        ".irp at, -8, -128\n mov \\at(%%rsp), %%rbx\n xor $12345, %%rbx\n or %%rbx, %%rax\n .endr\n"
        "pushf\n pop %%rbx\n not %%rbx\n and $0x400, %%rbx\n or %%rbx, %%rax\n cld\n"
        "lea 128(%%rsp), %%rsp\n"
        : "+a"(changed)
        :
        : "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0",
          "xmm1", "xmm7", "xmm15", "cc", "memory");
    counts->faults += changed != 0 || errno != EDOM;
}

#endif

static const struct {
    const char* name;
    void (*round)(Counts*);
} kJobs[] = {
    {"malloc", allocate},
    {"churn", churn},
    {"dlopen", load_library},
    {"fork", fork_child},
    {"threads", start_thread},
    {"sleep", sleep_fully},
    {"epoll", wait_in_epoll},
    {"sigwait", wait_for_no_signal},
    {"pause", wait_for_signal},
    {"write", send_much},
    {"recv", receive_much},
    {"sendfile", send_file},
    {"device", read_device},
    {"registers", keep_registers},
    {"calloc_only", allocate_only},
    {"dlopen_only", load_only},
    {"splice", splice_from_pipe},
    {"sendmmsg", send_messages},
    {"recvmmsg", receive_messages},
    {"datagrams", receive_datagrams},
    {"lowat", read_to_low_water_mark},
    {"terminal", read_terminal},
    {"socket", wait_on_socket},
    {"aio", wait_for_events},
    {"uring", wait_for_completions},
    {"storm", receive_ignored_signals},
    {"sigchld", have_restless_child},
    {"obey", obey},
};

static Counts* all_counts;
static char** job_names;
static pthread_barrier_t all_started;

static void* run_job(void* name) {
    Counts* counts = &all_counts[(char**)name - job_names];
    job_threads[(char**)name - job_names] = gettid();
    // pthread_create blocks all signals for a moment, so an ignored one would wake another thread.
    pthread_barrier_wait(&all_started);
    for (size_t i = 0; i < sizeof kJobs / sizeof kJobs[0]; ++i) {
        for (; strcmp(kJobs[i].name, *(char**)name) == 0; ++counts->rounds) kJobs[i].round(counts);
    }
    abort();
}

int main(int count, char** arguments) {
    const int file = open("counts", O_RDWR | O_CREAT, 0644);
    if (count < 2 || count > kMaxJobs || ftruncate(file, kMaxJobs * sizeof(Counts)) != 0) return 1;
    all_counts = mmap(NULL, kMaxJobs * sizeof(Counts), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    job_threads =
        mmap(NULL, kMaxJobs * sizeof(pid_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    all_arguments = arguments;
    job_names = arguments + 1;
    pthread_barrier_init(&all_started, NULL, count - 1);
    for (int i = 1; i < count - 1; ++i) pthread_create(&(pthread_t){0}, NULL, run_job, job_names + i);
    run_job(job_names);
}
