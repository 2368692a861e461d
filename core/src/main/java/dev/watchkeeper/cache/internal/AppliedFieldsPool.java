package dev.watchkeeper.cache.internal;

import dev.watchkeeper.cache.Owner;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Shares the record of who applied which fields among the objects that have the same one. The only part that differs
 * between siblings is their owner's UID, which is replaced by its position. Not thread-safe.
 */
final class AppliedFieldsPool {
    /** Past this, a record is not kept, and whoever needs it asks the server. */
    private static final int BUDGET_BYTES = 128 << 10;

    private static final int OVERHEAD_BYTES = 128;
    private static final int REFUSALS_PER_RECOUNT = 256;
    private static final int OWNERS_REPLACED = 4;

    private final Map<String, WeakReference<String>> shared = new WeakHashMap<>();
    private int bytes;
    private int refusals;

    /** The last call that found room. A sibling's is usually the same. */
    private String lastFields = "";

    private List<Owner> lastOwners = List.of();
    private String lastShared = "";

    /** Null if there is no room. */
    @Nullable
    String share(String fields, List<Owner> owners) {
        if (fields.isEmpty()) {
            return "";
        }
        if (!fields.equals(lastFields) || !owners.equals(lastOwners)) {
            String found = find(fields, owners);
            if (found == null) {
                return null;
            }
            lastFields = fields;
            lastOwners = owners;
            lastShared = found;
        }
        return lastShared;
    }

    private @Nullable String find(String fields, List<Owner> owners) {
        String template = fields;
        for (int i = 0; i < Math.min(OWNERS_REPLACED, owners.size()); i++) {
            template = template.replace(reference(owners.get(i)), placeholder(i));
        }
        WeakReference<String> known = shared.get(template);
        String same = known == null ? null : known.get();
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
        shared.put(template, new WeakReference<>(template));
        return template;
    }

    static String expand(String template, List<Owner> owners) {
        String fields = template;
        for (int i = 0; i < Math.min(OWNERS_REPLACED, owners.size()); i++) {
            fields = fields.replace(placeholder(i), reference(owners.get(i)));
        }
        return fields;
    }

    private static String reference(Owner owner) {
        return "\\\"" + owner.uid() + "\\\"";
    }

    /** JSON never holds a bare control character. */
    private static String placeholder(int position) {
        return "\0" + position;
    }
}
