# A Debian package for each component of Install.cmake. packaging/packages makes them.

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_NAME weft)
set(CPACK_PACKAGE_CONTACT "unknown <unknown>")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/debian/finish.cmake)
set(CPACK_WEFT_LICENCES ${licences})

# Empty, it leaves the first line of each description to be that package's own summary.
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "")
set(same_weft "weft (= ${PROJECT_VERSION})")

set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME weft)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_DEPENDS "openmpi-bin (>= 4)")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_RECOMMENDS "ca-certificates, openssh-client")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SUGGESTS "weft-studio, weft-cuda")
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION "design, simulate and run parallel training plans
Weft compiles a plan for data, tensor, pipeline and expert parallelism into
one program, predicts its timeline and memory, and trains with it on MPI ranks.

This package has the command line, the runtime, the examples and the manual.
It needs no display and no Qt.")

set(CPACK_DEBIAN_STUDIO_PACKAGE_NAME weft-studio)
# Qt's SVG plugins come with the library, which dpkg-shlibdeps finds.
set(CPACK_DEBIAN_STUDIO_PACKAGE_DEPENDS
  "${same_weft}, qt6-qpa-plugins, fonts-inter, fonts-dejavu-core, hicolor-icon-theme")
set(CPACK_DEBIAN_STUDIO_PACKAGE_RECOMMENDS "qt6-wayland, desktop-file-utils, shared-mime-info")
set(CPACK_DEBIAN_STUDIO_DESCRIPTION "desktop studio for parallel training plans
Lay out a device mesh, pick sharding policies and a pipeline schedule, and
watch the predicted timeline and memory change. Then run the plan, and see
what was measured beside the prediction.")

set(CPACK_DEBIAN_CUDA_PACKAGE_NAME weft-cuda)
set(CPACK_DEBIAN_CUDA_PACKAGE_DEPENDS ${same_weft})
# These are NVIDIA's names. Debian has none of them, and a toolkit is often installed without dpkg.
set(cuda ${CUDAToolkit_VERSION_MAJOR})
set(toolkit ${cuda}-${CUDAToolkit_VERSION_MINOR})
set(CPACK_DEBIAN_CUDA_PACKAGE_RECOMMENDS
  "cuda-cudart-${toolkit}, libcublas-${toolkit}, libcudnn9-cuda-${cuda}, libnccl2")
set(CPACK_DEBIAN_CUDA_DESCRIPTION "NVIDIA GPU module for Weft
With this module Weft trains on GPUs of compute capability 8.0 or newer.
It needs a driver, and the runtime, cuBLAS, cuDNN 9 and NCCL for CUDA ${cuda}.
The command \"weft doctor\" says which of them are missing.")

include(CPack)
