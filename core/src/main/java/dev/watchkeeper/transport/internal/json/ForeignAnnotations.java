package dev.watchkeeper.transport.internal.json;

import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Finds model classes that were compiled for the other Jackson, whose databind annotations are then ignored. */
public final class ForeignAnnotations {
    private static final ClassValue<Optional<String>> FOUND = new ClassValue<>() {
        @Override
        protected Optional<String> computeValue(Class<?> type) {
            return in(type);
        }
    };

    private ForeignAnnotations() {}

    /** Refuses a model class that would be stored as the wrong JSON. */
    public static void refuse(Class<?> model) {
        FOUND.get(model).ifPresent(problem -> {
            throw new IllegalArgumentException(problem);
        });
    }

    /** What is wrong with the first such class that a model class reaches, if there is one. */
    public static Optional<String> in(Class<?> model) {
        boolean jackson2 = Fabric8.usesJackson2();
        String foreign = (jackson2 ? "Ltools" : "Lcom/fasterxml") + "/jackson/databind/annotation/";
        Set<java.lang.reflect.Type> seen = new HashSet<>();
        for (Deque<java.lang.reflect.Type> open = new ArrayDeque<>(List.of(model)); !open.isEmpty(); ) {
            java.lang.reflect.Type next = open.remove();
            if (!seen.add(next)) {
                continue;
            }
            if (next instanceof ParameterizedType generic) {
                open.add(generic.getRawType());
                open.addAll(List.of(generic.getActualTypeArguments()));
            } else if (next instanceof Class<?> type
                    && type.getClassLoader() != null
                    && !type.getName().startsWith("io.fabric8.kubernetes.")) {
                // Reflection hides an annotation whose class is absent, so the class file is searched.
                if (Fabric8.resource(type.getClassLoader(), type.getName().replace('.', '/') + ".class")
                        .contains(foreign)) {
                    return Optional.of(type.getName() + " has annotations of Jackson " + (jackson2 ? 3 : 2)
                            + "'s databind, which would be ignored because this fabric8 uses Jackson "
                            + (jackson2 ? 2 : 3)
                            + ". Use fabric8 " + (jackson2 ? 8 : 7) + ", or model classes made for fabric8 "
                            + (jackson2 ? 7 : 8));
                }
                Stream.ofNullable(type.getGenericSuperclass()).forEach(open::add);
                Arrays.stream(type.getDeclaredFields())
                        .filter(field -> !Modifier.isStatic(field.getModifiers()))
                        .forEach(field -> open.add(field.getGenericType()));
            }
        }
        return Optional.empty();
    }
}
