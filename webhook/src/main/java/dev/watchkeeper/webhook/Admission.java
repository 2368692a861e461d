package dev.watchkeeper.webhook;

import dev.watchkeeper.runtime.internal.Text;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import tools.jackson.databind.JsonNode;

/** What is known of an admission request beside its object. */
public final class Admission<T extends HasMetadata> {
    private final Supplier<Optional<T>> previous;
    private final boolean dryRun;
    private final JsonNode user;
    final List<String> warnings = new CopyOnWriteArrayList<>();

    Admission(Supplier<Optional<T>> previous, boolean dryRun, JsonNode user) {
        this.previous = previous;
        this.dryRun = dryRun;
        this.user = user;
    }

    /** The stored object, on an update or a delete. */
    public Optional<T> previous() {
        return previous.get();
    }

    /** If so, nothing will be stored, and nothing outside may be changed either. */
    public boolean isDryRun() {
        return dryRun;
    }

    /** Who sent the request. */
    public String user() {
        return user.path("username").asString("");
    }

    /** The sender's groups. */
    public List<String> groups() {
        return user.path("groups").valueStream().map(JsonNode::asString).toList();
    }

    /** Shown to the sender whether or not the object is admitted. */
    public void warn(String warning) {
        warnings.add(Text.line(warning, 1000));
    }
}
