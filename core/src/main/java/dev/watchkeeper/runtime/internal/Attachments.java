package dev.watchkeeper.runtime.internal;

import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What others keep on something for as long as it lives, one value of each class. Thread-safe. */
public class Attachments {
    private volatile List<Object> values = List.of();

    public final <V> @Nullable V find(Class<V> type) {
        for (Object value : values) {
            if (type.isInstance(value)) {
                return type.cast(value);
            }
        }
        return null;
    }

    @SuppressWarnings("unchecked") // A class has no type arguments to check.
    public final synchronized <V> V get(Class<? super V> type, Supplier<V> first) {
        V value = (V) find(type);
        if (value == null) {
            value = first.get();
            values = Stream.concat(values.stream(), Stream.of(value)).toList();
        }
        return value;
    }
}
