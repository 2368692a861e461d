package dev.watchkeeper.cache.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cache.Owner;
import dev.watchkeeper.cache.internal.AppliedFields.Shared;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Shares {@link AppliedFields} among the objects that have the same. Once the pool is full, a record is kept only as a
 * small difference from the last shared one. Failing that, whoever needs it asks the server. Not thread-safe.
 */
final class AppliedFieldsPool {
    private static final int BUDGET_BYTES = 128 << 10;
    private static final int OVERHEAD_BYTES = 128;
    private static final int REFUSALS_PER_RECOUNT = 256;
    private static final int LARGEST_DIFFERENCE = 96;
    private static final Shared NONE = new Shared("");

    private final Map<String, WeakReference<Shared>> shared = new WeakHashMap<>();
    private int bytes;
    private int refusals;

    /** The last call that found room. A sibling's is usually the same. */
    private String lastFields = "";

    private List<Owner> lastOwners = List.of();
    private Shared lastShared = NONE;

    /** Most pools never fill. */
    private @Nullable Differences differences;

    /** Null if there is no room. */
    @Nullable
    AppliedFields share(String fields, List<Owner> owners) {
        if (fields.isEmpty()) {
            return NONE;
        }
        if (!fields.equals(lastFields) || !owners.equals(lastOwners)) {
            String template = AppliedFields.templateOf(fields, owners);
            Shared found = find(template);
            if (found == null) {
                differences = differences != null ? differences : new Differences();
                return differences.between(lastShared, template);
            }
            lastFields = fields;
            lastOwners = owners;
            lastShared = found;
        }
        return lastShared;
    }

    private @Nullable Shared find(String template) {
        WeakReference<Shared> known = shared.get(template);
        Shared same = known == null ? null : known.get();
        if (same != null) {
            return same;
        }
        int cost = template.length() + OVERHEAD_BYTES;
        if (bytes + cost > BUDGET_BYTES && ++refusals % REFUSALS_PER_RECOUNT == 0) {
            bytes = shared.keySet().stream()
                    .mapToInt(text -> text.length() + OVERHEAD_BYTES)
                    .sum();
        }
        if (bytes + cost > BUDGET_BYTES) {
            return null;
        }
        bytes += cost;
        var fresh = new Shared(template);
        shared.put(template, new WeakReference<>(fresh));
        return fresh;
    }

    private static final class Differences {
        private final DeltaEncoder encoder = new DeltaEncoder();
        private final ReferenceIndex reference = ReferenceIndex.quick();
        private @Nullable Shared referenced;

        @Nullable
        AppliedFields between(Shared base, String template) {
            if (!base.equals(referenced)) {
                byte[] text = base.template().getBytes(UTF_8);
                reference.fill(text, text.length);
                referenced = base;
            }
            byte[] text = template.getBytes(UTF_8);
            byte[] delta = encoder.encode(text, text.length, reference, LARGEST_DIFFERENCE);
            return delta == null ? null : new AppliedFields.Variant(base, delta);
        }
    }
}
