memreel_library(net
    SOURCES
        arriving_trace.cpp connection.cpp listener.cpp memtrace_receiver.cpp reel_receiver.cpp remote_sink.cpp
        socket.cpp trace_folder.cpp
    USES memreel_memtrace)
