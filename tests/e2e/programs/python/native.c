// An extension module that allocates with the GIL and without it, and calls back into Python.
#include <Python.h>
#include <pthread.h>

#include "target.h"

static void* volatile last_block;

FRAME static void* native_block(size_t size) { return last_block = malloc(size); }

FRAME static PyObject* native_allocate(PyObject* module, PyObject* size) {
    return PyLong_FromVoidPtr(native_block(PyLong_AsSize_t(size)));
}

FRAME static PyObject* native_without_gil(PyObject* module, PyObject* size) {
    const size_t bytes = PyLong_AsSize_t(size);
    PyThreadState* state = PyEval_SaveThread();
    void* block = native_block(bytes);
    PyEval_RestoreThread(state);
    return PyLong_FromVoidPtr(block);
}

FRAME static void* native_thread(void* size) { return native_block((size_t)size); }

static PyObject* native_on_own_thread(PyObject* module, PyObject* size) {
    pthread_t thread;
    pthread_create(&thread, NULL, native_thread, PyLong_AsVoidPtr(size));
    pthread_join(thread, NULL);
    Py_RETURN_NONE;
}

FRAME static PyObject* native_call(PyObject* module, PyObject* function) {
    return PyObject_CallNoArgs(function);
}

// Never returns, so its thread is still allocating when the interpreter frees that thread's frames.
static PyObject* native_churn(PyObject* module, PyObject* has_begun) {
    Py_XDECREF(PyObject_CallNoArgs(has_begun));
    PyEval_SaveThread();
    for (;;) free(native_block(64));
}

FRAME static PyObject* native_lose(PyObject* module, PyObject* size) {
    for (int i = 0; i < 10; ++i) native_block(PyLong_AsSize_t(size));
    last_block = NULL;
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"allocate", native_allocate, METH_O},
                                {"allocate_without_gil", native_without_gil, METH_O},
                                {"allocate_on_own_thread", native_on_own_thread, METH_O},
                                {"call", native_call, METH_O},
                                {"churn", native_churn, METH_O},
                                {"lose", native_lose, METH_O},
                                {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "native", NULL, -1, methods};

PyMODINIT_FUNC PyInit_native(void) { return PyModule_Create(&definition); }
