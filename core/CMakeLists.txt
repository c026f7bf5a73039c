find_package(nlohmann_json 3.10 REQUIRED)
find_package(fmt 8 REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_library(weft_core STATIC)
weft_sources(weft_core base calibration checkpoint cluster derivation graph model plan program
  schedule sim trace)
weft_unite(weft_core)
target_include_directories(weft_core PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(weft_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(weft_core PUBLIC fmt::fmt nlohmann_json::nlohmann_json)

set(resources ${PROJECT_SOURCE_DIR}/resources)
weft_embed(weft_core deviceFiles ${resources}/devices.json)
weft_embed(weft_core modelFiles ${resources}/models.json)
weft_embed(weft_core stackFiles ${resources}/stacks.json)
weft_embed(weft_core schedulePageFiles ${resources}/schedule_page.html)
weft_embed(weft_core exampleFiles
  ${resources}/examples/tiny-gpt.json
  ${resources}/examples/tiny-llama.json
  ${resources}/examples/tiny-mixtral.json
  ${resources}/examples/tiny-sparse.json
  ${resources}/examples/tiny-reward.json
  ${resources}/examples/tiny-dpo.json
  ${resources}/examples/tiny-rlaif.json
  ${resources}/examples/smollm2-finetune.json
  ${resources}/examples/tiny-qlora.json
  ${resources}/examples/tiny-adam8bit.json
  ${resources}/examples/tiny-quantized.json
  ${resources}/examples/tiny-pruned.json
  ${resources}/examples/smollm2-lora.json
  ${resources}/examples/mlp-data.json
  ${resources}/examples/mlp-zero3.json
  ${resources}/examples/mlp-tensor.json
  ${resources}/examples/mlp-pipeline.json
  ${resources}/examples/gpt2-124m-a100.json
  ${resources}/examples/pythia-6.9b-a100.json
  ${resources}/examples/llama3-8b-h100.json
  ${resources}/examples/llama3-70b-h100.json
  ${resources}/examples/llama3-70b-qlora.json
)

add_subdirectory(autoshard)
add_subdirectory(lab)
add_subdirectory(interchange)
add_subdirectory(search)
add_subdirectory(analysis)
add_subdirectory(profile)
add_subdirectory(report)
