#pragma once

#include <string_view>

namespace memreel::names {

// The built-in allocator wrappers, as bare names separated by spaces; `*` is a wildcard. There is no
// rule for `*_malloc`: it would swallow the functions of programs, such as `test_malloc`.
inline constexpr std::string_view kWrapperList =
    // C and glibc, with its loader
    "malloc calloc realloc reallocarray reallocf aligned_alloc memalign posix_memalign valloc pvalloc "
    "strdup strndup wcsdup asprintf vasprintf getline getdelim mmap mmap64 mremap sbrk brk "
    "__strdup __strndup __asprintf* __vasprintf* __getdelim __libc_malloc __libc_calloc __libc_realloc "
    "__libc_reallocarray __libc_memalign __libc_valloc __libc_pvalloc __libc_dynarray_* "
    "__libc_scratch_buffer_* __libc_alloc_buffer_* _obstack_begin* _obstack_newchunk "
    "__rtld_malloc __rtld_calloc __rtld_realloc __minimal_malloc __minimal_calloc __minimal_realloc "
    "__wrap_malloc __wrap_calloc __wrap_realloc "
    // What lies outside `main` or a thread's function, if it is linked into the program
    "_start execute_native_thread_routine "
    // C++, also where the demangler has failed
    "_ZSt* _ZNSt* _ZNKSt* "
    "std::* __gnu_cxx::* __cxa_allocate_exception __cxa_allocate_dependent_exception __cxa_vec_new* "
    "absl::*container_internal::* absl::*inlined_vector_internal::* absl::*InlinedVector::* "
    "boost::container::* boost::unordered::* boost::make_shared boost::alignment::aligned_alloc "
    "Eigen::internal::*aligned_malloc Eigen::internal::*aligned_realloc Eigen::internal::*aligned_new* "
    "Eigen::internal::*aligned_realloc_new* cv::fastMalloc QArrayData::*allocate* "
    "QTypedArrayData::*allocate* "
    // Rust
    "__rust_alloc* __rust_realloc __rdl_* __rg_* __rustc::* "
    // Replacement allocators
    "mallocx rallocx je_*alloc je_*allocx _rjem_* tc_*alloc tc_new* tc_*memalign mi_*alloc mi_*alloc_aligned "
    "mi_*allocn mi_new* mi_strdup mi_strndup mi_stl_allocator::* scalable_*alloc "
    "arrow_mi_* arrow::memory_pool::internal::* arrow::BaseMemoryPoolImpl::* arrow::PoolBuffer::* "
    // Checked allocation, as gnulib, libiberty, Git, Bash and others name it
    "xmalloc xcalloc xrealloc xreallocarray xzalloc xmallocz xnmalloc xnrealloc x2realloc x2nrealloc xpalloc "
    "ximalloc xirealloc xicalloc xizalloc xcharalloc xmemalign xmemdup xmemdupz ximemdup ximemdup0 xstrdup "
    "xstrndup xasprintf xvasprintf do_xmalloc rpl_malloc rpl_calloc rpl_realloc emalloc ecalloc erealloc "
    "estrdup zmalloc zcalloc zrealloc zstrdup ztrymalloc* ztrycalloc* ztryrealloc* z*alloc_usable "
    "zcalloc_num "
    "*_xmalloc *_xcalloc *_xrealloc *_xmalloc2 *_xrealloc2 *_xstrdup *::xmalloc *::xcalloc *::xrealloc "
    "safe_malloc safe_calloc safe_realloc checked_malloc checked_calloc checked_realloc "
    "*::malloc *::calloc *::realloc *::Malloc *::Calloc *::Realloc "
    // GLib
    "g_malloc* g_realloc* g_try_malloc* g_try_realloc* g_aligned_alloc* g_slice_alloc* g_slice_copy "
    "g_memdup* "
    "g_strdup* g_strndup g_vasprintf "
    // CPython
    "PyMem_*alloc _PyMem_*alloc PyObject_*alloc _PyObject_*alloc _PyMem_*Alloc _PyMem_*Strdup "
    "_PyMem_RawWcsdup "
    "_PyObject_New _PyObject_NewVar _PyObject_GC_New _PyObject_GC_NewVar _PyObject_GC_Resize "
    "_PyObject_GC_Alloc "
    "gc_alloc PyType_GenericAlloc _PyType_AllocNoTrack _PyObject_ArenaMmap pymalloc_alloc pymalloc_realloc "
    // SQLite
    "sqlite3_malloc sqlite3_malloc64 sqlite3_realloc sqlite3_realloc64 sqlite3Malloc sqlite3MallocZero "
    "sqlite3Realloc sqlite3MemMalloc sqlite3MemRealloc sqlite3DbMalloc* sqlite3DbRealloc* sqlite3DbStrDup "
    "sqlite3DbStrNDup sqlite3PageMalloc mallocWithAlarm dbMallocRawFinish dbReallocFinish "
    // LLVM
    "llvm::safe_*alloc llvm::allocate_buffer llvm::SmallVector* llvm::SmallPtrSetImpl* llvm::DenseMap* "
    "llvm::SmallDenseMap::* llvm::StringMapImpl::* llvm::MallocAllocator::* llvm::AllocatorBase::* "
    "llvm::BumpPtrAllocatorImpl::* llvm::SpecificBumpPtrAllocator::* "
    // Mono
    "monoeg_*alloc* monoeg_g_strdup* monoeg_g_memdup mono_mempool_alloc* mono_mempool_strdup "
    "mono_object_new* "
    "mono_array_new* mono_string_new* mono_value_box mono_profiler_raise_gc_allocation "
    // OpenSSL
    "CRYPTO_*alloc CRYPTO_memdup CRYPTO_strdup CRYPTO_strndup "
    // Perl, Ruby, PHP, Lua, FFmpeg, SDL, ICU, zlib
    "Perl_safesys*alloc Perl_savepv Perl_savepvn objspace_xmalloc0 rb_gc_impl_*alloc ruby_x*alloc* "
    "_emalloc _ecalloc _erealloc __zend_*alloc "
    "l_alloc luaM_malloc_ luaM_realloc_ luaM_saferealloc_ luaM_growaux_ av_malloc av_calloc av_realloc "
    "av_mallocz av_*alloc_array "
    "av_strdup SDL_*alloc SDL_*alloc_REAL uprv_*alloc* "
    // PostgreSQL, nginx, APR, talloc, libevent, libuv
    "palloc palloc0 palloc_extended repalloc* pstrdup pnstrdup MemoryContextAlloc* MemoryContextStrdup "
    "AllocSetAlloc* AllocSetRealloc GenerationAlloc SlabAlloc pg_malloc* pg_realloc pg_strdup "
    "ngx_alloc ngx_calloc ngx_memalign ngx_palloc* ngx_pcalloc ngx_pnalloc apr_palloc apr_pcalloc "
    "_talloc* __talloc* talloc_strdup event_mm_*alloc_ uv__*alloc "
    // Ada and Fortran
    "__gnat_malloc __gnat_realloc _gfortrani_x*alloc* "
    // MemTrace's client
    "MemTrace::* "
    // memreel's public header
    "memreel_* memreel::RecordedResource::* memreel::Scope::* ";

}  // namespace memreel::names
