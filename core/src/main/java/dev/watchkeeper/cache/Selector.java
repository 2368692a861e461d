package dev.watchkeeper.cache;

import dev.watchkeeper.cache.internal.Requirements;
import io.fabric8.kubernetes.api.model.LabelSelector;
import java.util.Map;

/**
 * A label selector, with Kubernetes' syntax and meaning. Immutable; selectors with the same terms are equal. Not for
 * users to implement.
 */
public interface Selector {
    /** Matches every object. */
    static Selector everything() {
        return Requirements.NONE;
    }

    /**
     * Parses {@code a=b,c!=d,e in (f,g),h notin (i),j,!k,l>1,m<2}.
     *
     * @throws IllegalArgumentException naming the part that is wrong
     */
    static Selector parse(String text) {
        return Requirements.parse(text);
    }

    /** Matches objects that have this label with this value. */
    static Selector of(String key, String value) {
        return Requirements.of(key, value);
    }

    /** The selector in an object's spec. */
    static Selector of(LabelSelector selector) {
        return Requirements.of(selector);
    }

    /** Whether an object with these labels is selected. */
    boolean matches(Map<String, String> labels);

    /** The canonical text, the same for equal selectors; empty for {@link #everything()}. */
    @Override
    String toString();
}
