package dev.watchkeeper.transport.internal.json;

import java.time.Month;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The mapper of one major version of Jackson. */
interface ClassMapper {
    /** Says where JSON does not fit a class. */
    final class Misfit extends Exception {
        private static final long serialVersionUID = 1L;

        /** Names and indexes. Null if the document as a whole is beyond the parser's limits. */
        final transient @Nullable List<Object> path;

        Misfit(@Nullable List<Object> path, String reason) {
            super(reason, null, false, false);
            this.path = path;
        }

        static Misfit at(List<Object> path, @Nullable Class<?> wanted, Exception cause) {
            return new Misfit(
                    path,
                    wanted != null
                            ? ", which must be " + wanted.getSimpleName()
                            : " (" + cause.getClass().getSimpleName() + ")");
        }

        static Misfit beyond(int depth) {
            return new Misfit(
                    null,
                    ": it is nested deeper than " + depth + " levels, or has a name or number too long to decode");
        }
    }

    byte[] write(Object value);

    /** Unknown fields are ignored, whatever the mapper's settings: a CRD is upgraded before its operator. */
    <T> T read(byte[] json, Class<T> type) throws Misfit;

    /**
     * Other names to read a setter's property by. Watchkeeper 0.1.0 wrote {@code setXForwarded}'s as {@code xForwarded}
     * or {@code XForwarded}, where fabric8 writes {@code xforwarded}.
     */
    static List<String> formerNames(String method) {
        if (!method.matches("[gs]et\\p{Lu}{2}.*")) {
            return List.of();
        }
        return List.of(method.substring(3), Character.toLowerCase(method.charAt(3)) + method.substring(4));
    }

    /** An enum's constant by its {@code toString()}, which Watchkeeper 0.1.0 wrote where fabric8 writes its name. */
    static Object byFormerName(Class<?> type, String key, Object otherwise) {
        return Stream.<Object[]>ofNullable(type.getEnumConstants())
                .flatMap(Arrays::stream)
                .filter(constant -> key.equals(constant.toString()))
                .findFirst()
                .orElse(otherwise);
    }

    /** By its name, as fabric8 writes it, or by its number from 1, as Watchkeeper 0.1.0 did. Jackson counts from 0. */
    static Optional<Month> month(String text) {
        return Stream.of(Month.values())
                .filter(month -> month.name().equals(text)
                        || Integer.toString(month.getValue()).equals(text))
                .findFirst();
    }
}
