#include "runtime/data/byte_corpus.h"
#include "tests/support/plans.h"

using namespace weft;
using namespace weft::test;

namespace {

std::string sampleAt(ByteCorpus& corpus, std::int64_t position, std::size_t length) {
    std::vector<std::int32_t> tokens(length + 1);
    corpus.read(position, tokens);
    return {tokens.begin(), tokens.end()};
}

} // namespace

class CorpusTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void samplesOverlapByOneAndWrap() {
        const TemporaryFolder folder;
        ByteCorpus corpus(folder.write("text", "abcdefghi"), 3, std::nullopt);
        QCOMPARE(sampleAt(corpus, 0, 3), "abcd");
        QCOMPARE(sampleAt(corpus, 1, 3), "defg");
        QCOMPARE(sampleAt(corpus, 2, 3), "abcd");
    }

    void highBytesAreHighTokens() {
        const TemporaryFolder folder;
        ByteCorpus corpus(folder.write("text", "a\xFF"), 1, std::nullopt);
        std::vector<std::int32_t> tokens(2);
        corpus.read(0, tokens);
        QCOMPARE(tokens, (std::vector{97, 255}));
        corpus.checkFits(256);
        QVERIFY_THROWS_EXCEPTION(InputError, corpus.checkFits(255));
    }

    void eachShuffledPassVisitsEverySampleOnce() {
        const TemporaryFolder folder;
        for (const int count : {1, 2, 3, 16, 17, 100}) {
            std::string text(count + 1, '\0');
            std::iota(text.begin(), text.end(), 0);
            ByteCorpus corpus(folder.write("text", text), 1, 5);
            std::array<std::string, 2> passes;
            for (int position = 0; position < 2 * count; ++position) {
                passes[position / count] += sampleAt(corpus, position, 1).front();
            }
            text.pop_back();
            QVERIFY(std::ranges::is_permutation(passes[0], text));
            QVERIFY(std::ranges::is_permutation(passes[1], text));
            QVERIFY(count < 16 || (passes[0] != text && passes[0] != passes[1]));
        }
    }

    void refusesATextShorterThanOneSample() {
        const TemporaryFolder folder;
        QVERIFY_THROWS_EXCEPTION(InputError,
                                 ByteCorpus(folder.write("text", "abc"), 3, std::nullopt));
        QVERIFY_THROWS_EXCEPTION(InputError, ByteCorpus(folder.write("text", ""), 1, std::nullopt));
    }
};

QTEST_APPLESS_MAIN(CorpusTest)
#include "corpus_test.moc"
