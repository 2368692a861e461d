package dev.watchkeeper.cache.internal;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Keeps learning a dictionary from one kind's objects. A new one is tried after 4, 16, 64 objects and so on, so an
 * empty or unlucky start is soon outgrown. It is adopted only if it does clearly better on samples that it was not made
 * from, so dictionaries do not pile up. Not thread-safe.
 */
final class DictionaryLearner {
    private static final int SAMPLES = 48;
    private static final int SAMPLE_BYTES = 16 << 10;
    private static final int LONGEST_ROUND = 16_384;

    private final DeltaEncoder encoder;
    private final List<Base> samples = new ArrayList<>();
    private Dictionary dictionary = Dictionary.NONE;
    private ReferenceIndex index = ReferenceIndex.thorough(Dictionary.NONE.bytes());
    private int round = 4;
    private int seen;

    DictionaryLearner(DeltaEncoder encoder) {
        this.encoder = encoder;
    }

    Dictionary dictionary() {
        return dictionary;
    }

    ReferenceIndex index() {
        return index;
    }

    /** Continues with a dictionary from an earlier run, unless there is one already. */
    void resume(Dictionary learnt) {
        if (dictionary.equals(Dictionary.NONE) && !learnt.equals(Dictionary.NONE)) {
            dictionary = learnt;
            index = ReferenceIndex.thorough(learnt.bytes());
            round = LONGEST_ROUND;
        }
    }

    void observe(Base base) {
        if (seen++ % Math.max(1, round / SAMPLES) == 0 && base.storedBytes() < SAMPLE_BYTES * 4) {
            samples.add(base);
        }
        if (seen == round) {
            reconsider();
            samples.clear();
            seen = 0;
            round = Math.min(LONGEST_ROUND, round * 4);
        }
    }

    private void reconsider() {
        List<byte[]> training = new ArrayList<>();
        List<byte[]> trial = new ArrayList<>();
        for (int i = 0; i < samples.size(); i++) {
            byte[] json = new Compressed(samples.get(i), null, true).expand();
            (i % 4 == 3 ? trial : training).add(Arrays.copyOf(json, Math.min(json.length, SAMPLE_BYTES)));
        }
        Dictionary candidate = Dictionary.learn(training);
        ReferenceIndex indexed = ReferenceIndex.thorough(candidate.bytes());
        if (size(trial, indexed) < 0.95 * size(trial, index)) {
            dictionary = candidate;
            index = indexed;
        }
    }

    private int size(List<byte[]> texts, ReferenceIndex reference) {
        int sum = 0;
        for (byte[] text : texts) {
            sum += requireNonNull(encoder.encode(text, text.length, reference, Integer.MAX_VALUE)).length;
        }
        return sum;
    }
}
