add_subdirectory(cpu/kernels)

add_library(weft_data STATIC data/byte_corpus.cpp)
target_link_libraries(weft_data PUBLIC weft_core)

# Starts and watches runs. It has no MPI in it, so the studio and the command line need none.
add_library(weft_launch STATIC
  launch/launch.cpp
  launch/manual.cpp
  launch/mpirun.cpp
  launch/preflight.cpp
  launch/process.cpp
  launch/programs.cpp
  launch/supervisor.cpp
  launch/verification.cpp
)
target_link_libraries(weft_launch PUBLIC weft_core PRIVATE weft_data)
file(GLOB manual_pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
weft_embed(weft_launch manualFiles ${PROJECT_SOURCE_DIR}/README.md ${manual_pages})

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)

add_executable(weft-rank
  cpu/arena.cpp
  cpu/cpu_device.cpp
  cpu/stream_queues.cpp
  executor.cpp
  mpi/communicator.cpp
  mpi/mpi_transport.cpp
  rank/main.cpp
  rank/rank_state.cpp
  rank/trainer.cpp
  telemetry/event_funnel.cpp
  telemetry/telemetry.cpp
)
target_link_libraries(weft-rank PRIVATE weft_cpu_kernels weft_data MPI::MPI_CXX Threads::Threads)
