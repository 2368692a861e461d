package dev.watchkeeper.parts.internal.page;

import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.parts.internal.findings.Findings;
import dev.watchkeeper.runtime.internal.BoundedMap;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Passwords;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.Resource;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.http.Request;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import java.util.stream.Collectors;
import tools.jackson.databind.JsonNode;

/**
 * The few lists that the page needs from an API server. The page must work while the server does not, and is loaded
 * every second. So a list is waited for only briefly, and is shared for a few seconds. Thread-safe.
 */
final class Lookups {
    private static final Duration PATIENCE = Duration.ofSeconds(2);
    private static final Duration SHARED_FOR = Duration.ofSeconds(3);
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    /** The message names the server, or quotes its refusal. */
    static final class Unanswered extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Unanswered(String message) {
            super(message, null, false, false);
        }
    }

    private record Lookup(CompletableFuture<List<String>> answer, Deadline patience, Deadline sharing) {}

    private final Findings findings;

    @GuardedBy("this")
    private final Map<List<?>, Lookup> recent = new BoundedMap<>(100);

    Lookups(Findings findings) {
        this.findings = findings;
    }

    /**
     * @param subject tells this lookup from the others of its kind
     * @param reader keeps of the list's items what the page shows
     */
    List<String> list(
            ControllerServices cluster,
            Kind<?> kind,
            String subject,
            Function<Resource, Request> request,
            Function<JsonNode, List<String>> reader) {
        Lookup lookup = start(
                cluster,
                List.of(cluster.member(), kind, subject),
                server -> reader.apply(server.tree(
                                request.apply(server.discovery().resolve(kind)).unlimited(TIMEOUT))
                        .path("items")));
        lookup.patience().await(lookup.answer());
        if (!lookup.answer().isDone()) {
            throw new Unanswered("the API server " + addressOf(cluster) + " does not answer");
        }
        try {
            return lookup.answer().join();
        } catch (CompletionException e) {
            throw new Unanswered(
                    "at the API server " + addressOf(cluster) + ", " + Text.of(requireNonNullElse(e.getCause(), e)));
        }
    }

    private synchronized Lookup start(ControllerServices cluster, List<?> id, Function<RestClient, List<String>> work) {
        recent.values().removeIf(old -> old.answer().isDone() && old.sharing().hasPassed());
        return recent.computeIfAbsent(
                id,
                unused -> new Lookup(
                        CompletableFuture.supplyAsync(
                                () -> work.apply(cluster.clients().server()), cluster.scheduler()::execute),
                        Deadline.after(findings.clock, PATIENCE),
                        Deadline.after(findings.clock, SHARED_FOR)));
    }

    private String addressOf(ControllerServices cluster) {
        return findings.health.clusters().stream()
                .filter(each -> each.services.member().equals(cluster.member()))
                .map(each -> Passwords.hideIn(each.cluster.config().getMasterUrl()))
                .collect(Collectors.joining());
    }
}
