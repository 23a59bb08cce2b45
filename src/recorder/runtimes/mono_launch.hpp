#pragma once

// The options of a program that is `mono` itself. `arguments` are those that its main is about to get.

namespace memreel::recorder {

enum class MonoMode { kJit, kNeedsImages, kCompiler };

bool program_is_mono();
MonoMode mode_of(char** arguments);

// Adds `-O=-aot` through the environment, along with a request for the profiler "memreel", which must
// then call restore_mono_options().
void ignore_precompiled_images(char** arguments);
void restore_mono_options();

}  // namespace memreel::recorder
