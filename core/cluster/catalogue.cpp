#include "core/cluster/catalogue.h"

#include "core/base/diagnostic.h"
#include "core/base/embedded.h"
#include "core/base/words.h"
#include "core/cluster/software_costs.h"

#include <algorithm>

namespace weft {

std::span<const EmbeddedFile> deviceFiles();

namespace {

constexpr std::int64_t kMaxDeviceFileBytes = 1 << 16;
constexpr double kLeastRate = 1e-3;
constexpr double kMostRate = 1e6;

const Json& catalogueJson() {
    static const Json json = parseJson(deviceFiles().front().text);
    return json;
}

LinkSpec linkNamed(std::string_view kind, double bytesPerSecond) {
    const Json& entry = catalogueJson().at("links").at(std::string(kind));
    return {entry.at("name"), bytesPerSecond, entry.at("efficiency"),
            entry.at("latency_us").get<double>() * 1e-6};
}

JsonRecord withInheritedKeys(const Json& object) {
    JsonRecord record(object);
    const std::string like = normalised(record.text("like", ""));
    if (like.empty()) {
        return record;
    }
    std::vector<std::string> ids;
    for (const Json& other : catalogueJson().at("devices")) {
        if (ids.emplace_back(other.at("id")) == like) {
            record.inherit(withInheritedKeys(other));
            return record;
        }
    }
    throw InputError("the catalogue has no device like " + quote(like),
                     "Choose " + listOf(ids) + ".");
}

void readLinks(JsonRecord& record, DeviceEntry& entry) {
    using enum NodeLink;
    entry.nodeLink = record.choice<NodeLink>("intra_node_link");
    entry.network = record.choice<Network>("network");
    entry.cardBytesPerSecond = record.number("card_gbit", kLeastRate, kMostRate) * 1e9 / 8;
    const double fast = record.number("intra_node_gb_per_s", kLeastRate, kMostRate, 0) * 1e9;
    const double pcie = record.number("pcie_gb_per_s", kLeastRate, kMostRate, 0) * 1e9;
    for (const NodeLink kind : allValues<NodeLink>()) {
        // A PCIe card has no NVLink, even if the device that it is like does.
        const double unlessCard = entry.nodeLink == Pcie ? 0 : fast;
        entry.nodeLinks[kind] = linkNamed(nameOf(kind), kind == Pcie ? pcie : unlessCard);
    }
    LinkSpec& switched = entry.nodeLinks[NvSwitch];
    switched.efficiency = record.number("intra_node_efficiency", 0.01, 1, switched.efficiency);
    switched.sumEfficiency = record.number("switch_sum_efficiency", 0, 1, 0);
    entry.nodeLinks[NvLink].isPointToPoint = true;
    entry.spec.withinNode = entry.nodeLinks[entry.nodeLink];
    entry.spec.betweenNodes = networkLink(entry.network, entry.cardBytesPerSecond);
}

DeviceEntry readDevice(JsonRecord& record) {
    const auto rate = [&](const char* key) { return record.number(key, kLeastRate, kMostRate); };
    const auto share = [&](const char* key, std::optional<double> fallback = {}) {
        return record.number(key, 0.01, 1, fallback);
    };
    const bool isHostProcessor = record.flag("host_processor", false);
    const double sustained = share("sustained_share", 1);
    DeviceEntry entry{{
        .id = record.text("id", "custom"),
        .name = record.text("name", "your device"),
        .isHostProcessor = isHostProcessor,
        .hasBFloat16 = record.flag("bf16", true),
        .memoryBytes = isHostProcessor ? 0 : static_cast<std::int64_t>(rate("memory_gib") * 0x1p30),
        .fp32FlopsPerSecond = rate("fp32_tflops") * 1e12,
        .halfFlopsPerSecond = rate("half_tflops") * 1e12,
        .memoryBytesPerSecond = rate("memory_gb_per_s") * 1e9,
        .multiprocessors = static_cast<int>(record.integer("multiprocessors", 0, 1 << 20, 0)),
        .matmulEfficiency = sustained * share("matmul_efficiency"),
        .attentionEfficiency = sustained * share("attention_efficiency"),
        .memoryEfficiency = share("memory_efficiency"),
        .portableAttentionShare = share("portable_attention_share", 1),
        .launchSeconds = rate("launch_us") * 1e-6,
        .devicesPerNode = static_cast<int>(record.integer("devices_per_node", 1, 1024)),
    }};
    readLinks(record, entry);
    record.refuseOtherKeys();
    return entry;
}

const std::vector<DeviceEntry>& deviceEntries() {
    static const std::vector<DeviceEntry> entries = [] {
        std::vector<DeviceEntry> read;
        for (const Json& object : catalogueJson().at("devices")) {
            JsonRecord record = withInheritedKeys(object);
            read.push_back(readDevice(record));
        }
        return read;
    }();
    return entries;
}

} // namespace

const std::vector<DeviceSpec>& deviceCatalogue() {
    static const std::vector<DeviceSpec> catalogue = [] {
        std::vector<DeviceSpec> specs(deviceEntries().size());
        std::ranges::transform(deviceEntries(), specs.begin(), &DeviceEntry::spec);
        return specs;
    }();
    return catalogue;
}

const DeviceEntry* findDeviceEntry(std::string_view id) {
    const auto found = std::ranges::find(deviceEntries(), id,
                                         [](const DeviceEntry& entry) { return entry.spec.id; });
    return found == deviceEntries().end() ? nullptr : &*found;
}

const DeviceSpec* findDevice(std::string_view id) {
    const DeviceEntry* entry = findDeviceEntry(id);
    return entry != nullptr ? &entry->spec : nullptr;
}

LinkSpec networkLink(Network network, double bytesPerSecond) {
    LinkSpec link = linkNamed(nameOf(network), bytesPerSecond);
    link.sumEfficiency = network == Network::InfiniBandSharp ? link.efficiency : 0;
    return link;
}

DeviceEntry readDeviceFile(const std::filesystem::path& file, SoftwareCosts& software) {
    const Json object = readJson(file, kMaxDeviceFileBytes);
    try {
        JsonRecord record = withInheritedKeys(object);
        if (const Json* costs = record.find("software")) {
            software = readSoftwareCosts(*costs, software);
        }
        return readDevice(record);
    } catch (const InputError& error) {
        throw InputError(file.string() + ": " + error.what(), error.remedy());
    }
}

} // namespace weft
