package dev.watchkeeper.controller.internal.spec;

import dev.watchkeeper.controller.Reconciler;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the user has said of a controller's kernel. Only its builder changes it, and not after it is built. */
public class ControllerSpec<T extends HasMetadata> {

    public record RateLimit(double perSecond, int burst) {}

    public final Watch<T> watch;
    public final SiteSpec<T> home = new SiteSpec<>();
    public final Set<String> formerManagers = new HashSet<>();
    public String name;

    /** Whether the parts must see even the delete of an object whose add they never saw. */
    public boolean seesEveryDelete;

    public @Nullable Predicate<Change<T>> filter;

    public @Nullable Reconciler<T> reconciler;
    public @Nullable Duration timeout;
    public @Nullable RateLimit rateLimit;
    public Backoff backoff = new Backoff(Duration.ofMillis(5), Duration.ofSeconds(1000));
    public Duration resync = Duration.ofHours(10);
    public int workers = 4;

    protected ControllerSpec(Watch<T> watch) {
        this.watch = watch;
        name = watch.kind().name().toLowerCase(Locale.ROOT);
    }

    public Kind<T> kind() {
        return watch.kind();
    }

    /** Its own, and then those that it has taken over from. */
    public Stream<String> names() {
        return Stream.concat(Stream.of(name), formerManagers.stream().sorted()).distinct();
    }

    public boolean wasNamed(String controller) {
        return controller.equals(name) || formerManagers.contains(controller);
    }
}
