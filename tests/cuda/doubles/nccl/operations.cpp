#include "tests/cuda/doubles/cudart/scheduler.h"
#include "tests/cuda/doubles/nccl/communicator.h"
#include "tests/cuda/doubles/operands.h"

#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <cstring>
#include <list>
#include <map>

namespace weft::doubles::nccl {
namespace {

enum class NcclVerb : std::uint8_t {
    AllReduce,
    AllGather,
    ReduceScatter,
    Broadcast,
    Reduce,
    Transfer
};

/// What the ranks of one operation must agree on.
struct Header {
    NcclVerb verb = NcclVerb::Transfer;
    ncclDataType_t type = ncclFloat32;
    std::size_t count = 0;

    bool operator==(const Header&) const = default;
};

DataType typeOf(ncclDataType_t type) {
    switch (type) {
    case ncclFloat32:
        return DataType::Float32;
    case ncclFloat64:
        return DataType::Float64;
    case ncclBfloat16:
        return DataType::BFloat16;
    case ncclFloat16:
        return DataType::Float16;
    case ncclInt32:
        return DataType::Int32;
    default:
        fail("this NCCL data type is not modelled");
    }
}

/// As NCCL does, this rounds to the stored type after each addition.
void addTo(std::byte* sums, const std::byte* terms, const Header& header) {
    const DataType type = typeOf(header.type);
    for (std::int64_t index = 0; index < static_cast<std::int64_t>(header.count); ++index) {
        if (type == DataType::Float64) {
            reinterpret_cast<double*>(sums)[index] += reinterpret_cast<const double*>(terms)[index];
        } else {
            storeElement(type, sums, index,
                         loadElement(type, sums, index) + loadElement(type, terms, index));
        }
    }
}

/// Sends its input to some ranks and combines what others send. No send is buffered.
struct Operation {
    std::shared_ptr<Communicator> communicator;
    cudaStream_t stream = nullptr;
    Header header;
    const void* input = nullptr;
    void* output = nullptr;
    std::vector<int> targets;
    std::vector<int> sources;

    std::uint64_t ticket = 0;
    bool isStalled = false;
    bool isDamaged = false;
    std::vector<std::byte> outgoing;
    std::vector<MPI_Request> sends;
    std::map<int, std::vector<std::byte>> arrived;

    std::size_t bytes() const { return header.count * bytesOf(typeOf(header.type)); }

    /// The count is that of the smaller buffer.
    std::size_t inputBytes() const {
        return bytes() * (header.verb == NcclVerb::ReduceScatter ? targets.size() : 1);
    }
    std::size_t outputBytes() const {
        return bytes() * (header.verb == NcclVerb::AllGather ? sources.size() : 1);
    }

    bool advance() {
        std::vector<std::uint64_t>& unfinished = communicator->unfinishedTickets;
        if (communicator->isAborted) {
            return true;
        }
        if (isStalled || unfinished.front() != ticket) {
            return false;
        }
        if (sends.size() < targets.size()) {
            startSends();
        }
        int areSent = 0;
        MPI_Testall(static_cast<int>(sends.size()), sends.data(), &areSent, MPI_STATUSES_IGNORE);
        if (!receive() || areSent == 0) {
            return false;
        }
        combine();
        if (isDamaged) {
            static_cast<std::byte*>(output)[outputBytes() - bytesOf(typeOf(header.type))] ^=
                std::byte{1};
        }
        unfinished.erase(unfinished.begin());
        return true;
    }

    void startSends() {
        outgoing.resize(sizeof header + inputBytes());
        std::memcpy(outgoing.data(), &header, sizeof header);
        std::memcpy(outgoing.data() + sizeof header, input, inputBytes());
        for (const int target : targets) {
            MPI_Issend(outgoing.data(), static_cast<int>(outgoing.size()), MPI_BYTE,
                       communicator->worldRanks[target], communicator->tag, MPI_COMM_WORLD,
                       &sends.emplace_back());
        }
    }

    bool receive() {
        for (const int source : sources) {
            int hasCome = 0;
            MPI_Status status;
            if (!arrived.contains(source)) {
                MPI_Iprobe(communicator->worldRanks[source], communicator->tag, MPI_COMM_WORLD,
                           &hasCome, &status);
            }
            if (hasCome != 0) {
                arrived[source] = take(status);
            }
        }
        return arrived.size() == sources.size();
    }

    std::vector<std::byte> take(const MPI_Status& status) const {
        int size = 0;
        MPI_Get_count(&status, MPI_BYTE, &size);
        std::vector<std::byte> message(size);
        MPI_Recv(message.data(), size, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        Header theirs;
        std::memcpy(static_cast<void*>(&theirs), message.data(), sizeof theirs);
        if (theirs != header) {
            fail("two ranks' NCCL operations differ in kind, type or count");
        }
        return {message.begin() + sizeof header, message.end()};
    }

    void combine() const {
        auto* result = static_cast<std::byte*>(output);
        const bool scatters = header.verb == NcclVerb::ReduceScatter;
        for (const auto& [source, whole] : arrived) {
            const std::byte* part = whole.data() + (scatters ? communicator->rank * bytes() : 0);
            if ((header.verb == NcclVerb::AllReduce || header.verb == NcclVerb::Reduce ||
                 scatters) &&
                source > 0) {
                addTo(result, part, header);
            } else {
                std::copy_n(part, bytes(),
                            result + (header.verb == NcclVerb::AllGather ? source * bytes() : 0));
            }
        }
    }
};

thread_local int groupDepth = 0;
thread_local std::vector<Operation> grouped;

/// The planted faults nccl-stall:RANK and nccl-error:RANK strike that world rank's third operation
/// on a communicator, which then never ends. nccl-flip:RANK flips the lowest bit of the last
/// element of all that it receives from then on.
void plantFault(Operation& operation) {
    Communicator& communicator = *operation.communicator;
    const std::string rank = std::to_string(communicator.worldRanks[communicator.rank]);
    if (++communicator.operationsIssued == 3) {
        const bool fails = plantedFault("nccl-error") == rank;
        operation.isStalled = fails || plantedFault("nccl-stall") == rank;
        communicator.asyncError = fails ? ncclRemoteError : ncclSuccess;
    }
    operation.isDamaged = communicator.operationsIssued >= 3 && !operation.sources.empty() &&
                          plantedFault("nccl-flip") == rank;
}

/// Nothing reaches a stream before the outermost group ends. A group's operations run side by side.
void launchGroup() {
    const Lock lock = lockRuntime();
    const std::uint64_t ticket = scheduler().takeTicket();
    std::map<cudaStream_t, std::list<Operation>> byStream;
    for (Operation& operation : std::exchange(grouped, {})) {
        operation.ticket = ticket;
        operation.communicator->unfinishedTickets.push_back(ticket);
        plantFault(operation);
        byStream[operation.stream].push_back(std::move(operation));
    }
    for (auto& [stream, operations] : byStream) {
        const auto advance = [running =
                                  std::make_shared<std::list<Operation>>(std::move(operations))] {
            running->remove_if([](Operation& operation) { return operation.advance(); });
            return running->empty();
        };
        scheduler().push(scheduler().find(stream), {advance, nullptr, ticket});
    }
}

/// In place, the smaller buffer is the rank's own block of the larger.
bool overlapsWrongly(const Operation& operation) {
    const auto* input = static_cast<const std::byte*>(operation.input);
    const auto* output = static_cast<const std::byte*>(operation.output);
    const std::size_t ownBlock = operation.communicator->rank * operation.bytes();
    const NcclVerb verb = operation.header.verb;
    const bool isInPlace = input + (verb == NcclVerb::ReduceScatter ? ownBlock : 0) ==
                           output + (verb == NcclVerb::AllGather ? ownBlock : 0);
    return input < output + operation.outputBytes() && output < input + operation.inputBytes() &&
           !isInPlace;
}

ncclResult_t issue(std::string_view function, Operation operation) {
    trace(function);
    const bool reads = !operation.targets.empty();
    const bool writes = !operation.sources.empty();
    if ((reads && !isDeviceRange(operation.input, operation.inputBytes())) ||
        (writes && !isDeviceRange(operation.output, operation.outputBytes()))) {
        fail(fmt::format("a buffer of {} is not on the current GPU", function));
    }
    if (reads && writes && overlapsWrongly(operation)) {
        fail(fmt::format("the buffers of {} overlap, but are not in place", function));
    }
    grouped.push_back(std::move(operation));
    if (groupDepth == 0) {
        launchGroup();
    }
    return ncclSuccess;
}

ncclResult_t issueCollective(std::string_view function, Operation operation) {
    for (int rank = 0; rank < std::ssize(operation.communicator->worldRanks); ++rank) {
        operation.targets.push_back(rank);
        operation.sources.push_back(rank);
    }
    return issue(function, std::move(operation));
}

ncclResult_t issueRooted(std::string_view function, int root, Operation operation) {
    const auto ranks = static_cast<int>(operation.communicator->worldRanks.size());
    if (root < 0 || root >= ranks) {
        return ncclInvalidArgument;
    }
    const bool spreads = operation.header.verb == NcclVerb::Broadcast;
    (spreads ? operation.sources : operation.targets).push_back(root);
    for (int rank = 0; rank < ranks && operation.communicator->rank == root; ++rank) {
        (spreads ? operation.targets : operation.sources).push_back(rank);
    }
    return issue(function, std::move(operation));
}

ncclResult_t issueTransfer(std::string_view function, int peer, Operation operation) {
    if (peer < 0 || peer >= std::ssize(operation.communicator->worldRanks)) {
        return ncclInvalidArgument;
    }
    (operation.input != nullptr ? operation.targets : operation.sources).push_back(peer);
    return issue(function, std::move(operation));
}

} // namespace

bool isInsideGroup() {
    return groupDepth > 0;
}

} // namespace weft::doubles::nccl

using namespace weft::doubles;
using namespace weft::doubles::nccl;
using Communicators = LiveObjects<Communicator>;

ncclResult_t ncclGroupStart() {
    trace(__func__);
    ++groupDepth;
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
    trace(__func__);
    if (groupDepth == 0) {
        return ncclInvalidUsage;
    }
    if (--groupDepth == 0) {
        launchGroup();
    }
    return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
    if (op != ncclSum) {
        fail("only sums are modelled");
    }
    const Header header{NcclVerb::AllReduce, datatype, count};
    return issueCollective(__func__,
                           {Communicators::find(comm), stream, header, sendbuff, recvbuff});
}

ncclResult_t ncclAllGather(const void* sendbuff, void* recvbuff, size_t sendcount,
                           ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream) {
    const Header header{NcclVerb::AllGather, datatype, sendcount};
    return issueCollective(__func__,
                           {Communicators::find(comm), stream, header, sendbuff, recvbuff});
}

ncclResult_t ncclReduceScatter(const void* sendbuff, void* recvbuff, size_t recvcount,
                               ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream) {
    if (op != ncclSum) {
        fail("only sums are modelled");
    }
    const Header header{NcclVerb::ReduceScatter, datatype, recvcount};
    return issueCollective(__func__,
                           {Communicators::find(comm), stream, header, sendbuff, recvbuff});
}

ncclResult_t ncclBroadcast(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, int root, ncclComm_t comm,
                           cudaStream_t stream) {
    const Header header{NcclVerb::Broadcast, datatype, count};
    return issueRooted(__func__, root,
                       {Communicators::find(comm), stream, header, sendbuff, recvbuff});
}

ncclResult_t ncclReduce(const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
    if (op != ncclSum) {
        fail("only sums are modelled");
    }
    const Header header{NcclVerb::Reduce, datatype, count};
    return issueRooted(__func__, root,
                       {Communicators::find(comm), stream, header, sendbuff, recvbuff});
}

ncclResult_t ncclSend(const void* sendbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
    const Header header{NcclVerb::Transfer, datatype, count};
    return issueTransfer(__func__, peer, {Communicators::find(comm), stream, header, sendbuff});
}

ncclResult_t ncclRecv(void* recvbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
    const Header header{NcclVerb::Transfer, datatype, count};
    return issueTransfer(__func__, peer,
                         {Communicators::find(comm), stream, header, nullptr, recvbuff});
}
