package dev.watchkeeper.cache.internal;

import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Compresses one kind's objects, each in the first of these ways that is small enough:
 *
 * <ol>
 *   <li>as a delta from the base of its previous state;
 *   <li>as a delta from the latest base of its family: the objects with the same owner or, without one, the same name;
 *   <li>as a new base: a delta from the learnt dictionary, or deflated if that is large.
 * </ol>
 *
 * Not thread-safe.
 */
final class Compressor implements AutoCloseable {
    /** Deflate's entropy coding saves about a quarter, and takes several times as long. Past this, it is worth that. */
    private static final int LARGEST_DELTA_BASE = 1400;

    private static final int FAMILIES = 256;
    private static final int LONGEST_KEPT_TEXT = 32 << 10;

    /** It does not keep the base alive. Two families with one hash cost only a failed try. */
    private static final class Latest extends WeakReference<Base> {
        final int family;

        Latest(Base base, int family) {
            super(base);
            this.family = family;
        }
    }

    private final DeltaEncoder deltas = new DeltaEncoder();
    private final Deflated.Encoder deflater = new Deflated.Encoder();
    private final DictionaryLearner learner = new DictionaryLearner(deltas);
    private final @Nullable Latest[] latest = new Latest[FAMILIES];

    /** The text of the base that was tried last. In a list, the next object is usually a sibling. */
    private final ReferenceIndex reference = ReferenceIndex.quick();

    private @Nullable Base referenced;

    Compressed compress(byte[] json, int length, int family, @Nullable Compressed previous) {
        Compressed delta = previous == null ? null : afterUpdate(json, length, previous);
        delta = delta != null ? delta : asSibling(json, length, family, previous);
        return delta != null ? delta : asBase(json, length, family, null);
    }

    /** {@code bases} holds those of this restore so far, so that siblings share theirs again. */
    Compressed restore(Stored stored, int family, Map<List<Object>, Base> bases) {
        learner.resume(stored.dictionary());
        if (stored.deflated() && stored.delta() == null) {
            // Format 1 held every object so, which takes more room than it needs.
            var whole = new Deflated(stored.base(), stored.length(), stored.dictionary());
            byte[] json = new byte[stored.length()];
            whole.expand(json, 0);
            Compressed delta = asSibling(json, json.length, family, null);
            return delta != null ? delta : asBase(json, json.length, family, whole);
        }
        Base fresh = Base.of(stored);
        Base base =
                bases.computeIfAbsent(List.of(ByteBuffer.wrap(stored.base()), stored.dictionary()), unused -> fresh);
        base.shared = !base.equals(fresh);
        latest[slot(family)] = new Latest(base, family);
        return new Compressed(base, stored.delta(), !base.shared);
    }

    /** An object that has changed much, such as a Pod that has started, leaves its base, as its siblings soon will. */
    private @Nullable Compressed afterUpdate(byte[] json, int length, Compressed previous) {
        Base base = previous.base();
        int growth = base.storedBytes() / 8;
        byte[] delta = deltaFrom(
                base,
                json,
                length,
                base.shared ? Math.min(previous.deltaBytes() + growth, siblingLimit(base)) : growth);
        return delta == null ? null : new Compressed(base, delta, previous.countsBase());
    }

    private @Nullable Compressed asSibling(byte[] json, int length, int family, @Nullable Compressed previous) {
        Latest entry = latest[slot(family)];
        Base base = entry != null && entry.family == family ? entry.get() : null;
        if (base == null || (previous != null && base.equals(previous.base()))) {
            return null;
        }
        byte[] delta = deltaFrom(base, json, length, siblingLimit(base));
        if (delta == null) {
            return null;
        }
        base.shared = true;
        return new Compressed(base, delta, false);
    }

    /** This also bounds what the last user of a base pays for keeping it alive. */
    private static int siblingLimit(Base base) {
        return base.storedBytes() * 2 / 3;
    }

    private byte @Nullable [] deltaFrom(Base base, byte[] json, int length, int limit) {
        // A small object must not keep a large base alive, nor expand it to be read.
        if (base.length() > 2L * length) {
            return null;
        }
        if (!base.equals(referenced)) {
            byte[] text = reference.text().length >= base.length() ? reference.text() : new byte[base.length()];
            base.expand(text, 0);
            reference.fill(text, base.length());
            referenced = base;
        }
        byte[] delta = deltas.encode(json, length, reference, limit);
        if (base.length() > LONGEST_KEPT_TEXT) {
            reference.fill(new byte[0], 0);
            referenced = null;
        }
        return delta;
    }

    private Compressed asBase(byte[] json, int length, int family, @Nullable Deflated atHand) {
        byte[] delta = deltas.encode(json, length, learner.index(), LARGEST_DELTA_BASE);
        Base base = delta != null
                ? Base.ofDelta(delta, learner.dictionary())
                : Base.of(atHand != null ? atHand : deflater.encode(json, length, learner.dictionary()));
        latest[slot(family)] = new Latest(base, family);
        learner.observe(base);
        return new Compressed(base, null, true);
    }

    private static int slot(int family) {
        return (family ^ (family >>> 16)) & (FAMILIES - 1);
    }

    @Override
    public void close() {
        deflater.close();
    }
}
