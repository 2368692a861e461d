package dev.watchkeeper.memory.internal;

import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.KubernetesResource;
import io.fabric8.kubernetes.api.model.Namespaced;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The kinds that a server in memory serves: fabric8's own, and those that a test has declared or given. */
public final class MemoryKinds {
    private static final List<Kind<?>> BUILT_IN = builtIn();

    private final Supplier<Stream<Kind<?>>> declared;
    private final List<Served> fixed;
    private final Map<Kind<?>, Boolean> given = new ConcurrentHashMap<>();

    public record Served(String apiVersion, String kind, String plural, boolean namespaced, boolean hasStatus) {}

    /** Only these kinds are served. */
    public static MemoryKinds of(List<Served> served) {
        return new MemoryKinds(Stream::empty, served);
    }

    public MemoryKinds(Supplier<Stream<Kind<?>>> declared) {
        this(declared, List.of());
    }

    private MemoryKinds(Supplier<Stream<Kind<?>>> declared, List<Served> fixed) {
        this.fixed = fixed;
        this.declared = declared;
    }

    public void add(Kind<?> kind, boolean namespaced) {
        given.put(kind, namespaced);
    }

    public Stream<Served> in(String apiVersion) {
        return !fixed.isEmpty()
                ? fixed.stream().filter(kind -> kind.apiVersion().equals(apiVersion))
                : Stream.of(BUILT_IN.stream(), given.keySet().stream(), declared.get())
                        .flatMap(kinds -> kinds)
                        .filter(kind -> kind.apiVersion().equals(apiVersion))
                        .map(this::served)
                        .collect(Collectors.toMap(Served::kind, each -> each, (first, second) -> first))
                        .values()
                        .stream();
    }

    private Served served(Kind<?> kind) {
        boolean generic = kind.type().equals(GenericKubernetesResource.class);
        return new Served(
                kind.apiVersion(),
                kind.name(),
                kind.plural(),
                generic ? given.getOrDefault(kind, true) : Namespaced.class.isAssignableFrom(kind.type()),
                generic
                        || Arrays.stream(kind.type().getMethods())
                                .anyMatch(method -> method.getName().equals("getStatus")));
    }

    private static List<Kind<?>> builtIn() {
        return ServiceLoader.load(KubernetesResource.class).stream()
                .map(ServiceLoader.Provider::type)
                .filter(type -> HasMetadata.class.isAssignableFrom(type)
                        && HasMetadata.getApiVersion(type) != null
                        && !HasMetadata.getApiVersion(type).isEmpty())
                .<Kind<?>>map(type -> Kind.of(type.asSubclass(HasMetadata.class)))
                .toList();
    }
}
