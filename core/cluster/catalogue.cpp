#include "core/cluster/catalogue.h"

#include "core/base/embedded.h"
#include "core/base/json.h"

namespace weft {

std::span<const EmbeddedFile> deviceFiles();

namespace {

LinkSpec readLink(const Json& entry) {
    return {
        .name = entry.at("name"),
        .bytesPerSecond = entry.at("gb_per_s").get<double>() * 1e9,
        .efficiency = entry.at("efficiency"),
        .latencySeconds = entry.at("latency_us").get<double>() * 1e-6,
    };
}

DeviceSpec readDevice(const Json& entry) {
    return {
        .id = entry.at("id"),
        .name = entry.at("name"),
        .isHostProcessor = entry.at("host_processor"),
        .memoryBytes = entry.at("memory_gib").get<std::int64_t>() << 30,
        .fp32FlopsPerSecond = entry.at("fp32_tflops").get<double>() * 1e12,
        .halfFlopsPerSecond = entry.at("half_tflops").get<double>() * 1e12,
        .memoryBytesPerSecond = entry.at("memory_gb_per_s").get<double>() * 1e9,
        .matmulEfficiency = entry.at("matmul_efficiency"),
        .attentionEfficiency = entry.at("attention_efficiency"),
        .memoryEfficiency = entry.at("memory_efficiency"),
        .launchSeconds = entry.at("launch_us").get<double>() * 1e-6,
        .devicesPerNode = entry.at("devices_per_node"),
        .withinNode = readLink(entry.at("within_node")),
        .betweenNodes = readLink(entry.at("between_nodes")),
    };
}

std::vector<DeviceSpec> readCatalogue() {
    std::vector<DeviceSpec> devices;
    for (const Json& entry : parseJson(deviceFiles().front().text)) {
        devices.push_back(readDevice(entry));
    }
    return devices;
}

} // namespace

const std::vector<DeviceSpec>& deviceCatalogue() {
    static const std::vector<DeviceSpec> catalogue = readCatalogue();
    return catalogue;
}

const DeviceSpec* findDevice(std::string_view id) {
    const auto found = std::ranges::find(deviceCatalogue(), id, &DeviceSpec::id);
    return found == deviceCatalogue().end() ? nullptr : &*found;
}

} // namespace weft
