package dev.watchkeeper.parts.internal.page;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.client.internal.state.Digests;
import dev.watchkeeper.parts.internal.findings.Findings;
import dev.watchkeeper.parts.internal.http.Exchange;
import dev.watchkeeper.parts.internal.http.RotatingKeys;
import dev.watchkeeper.parts.internal.http.WebServer;
import dev.watchkeeper.pki.internal.Authority;
import dev.watchkeeper.pki.internal.Identity;
import dev.watchkeeper.runtime.internal.BoundedMap;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Serves {@code /metrics} over TLS to the bearers of tokens that the API server allows to get it. */
final class SecureMetricsServer {
    private static final String PATH = "/metrics";
    private static final int THREADS = 8;
    private static final int LONGEST_HEADER = 16 << 10;
    private static final int VERDICTS_KEPT = 256;
    private static final Duration VERDICT_LIFE = Duration.ofMinutes(1);
    private static final Duration REFUSAL_LIFE = Duration.ofSeconds(5);
    private static final Duration REVIEW_TIMEOUT = Duration.ofSeconds(5);

    /** {@code refusal} is null if the token is allowed. */
    private record Verdict(@Nullable Reply refusal, Deadline until) {}

    private final Findings findings;
    private final RestClient server;
    private final Clock clock;

    /** By the token's digest. */
    private final Map<String, Verdict> verdicts = Collections.synchronizedMap(new BoundedMap<>(VERDICTS_KEPT));

    private SecureMetricsServer(Findings findings, RestClient server, Clock clock) {
        this.findings = findings;
        this.server = server;
        this.clock = clock;
    }

    static WebServer open(
            InetSocketAddress address,
            @Nullable Path certificates,
            Findings findings,
            RestClient server,
            Scheduler scheduler) {
        Clock clock = scheduler.clock();
        Identity own = certificates == null ? Authority.selfSigned(clock.now()) : null;
        var keys = new RotatingKeys(() -> own != null ? own : Identity.in(requireNonNull(certificates)), clock);
        var metrics = new SecureMetricsServer(findings, server, clock);
        var https = new WebServer(address, keys, THREADS, Duration.ofSeconds(2), scheduler);
        https.start(exchange -> Reply.serve(exchange, () -> metrics.reply(exchange)));
        return https;
    }

    private Reply reply(Exchange exchange) {
        if (!exchange.uri().getPath().equals(PATH)) {
            return Reply.text(404, "not found");
        }
        String header = requireNonNullElse(exchange.header("Authorization"), "");
        if (header.length() > LONGEST_HEADER || !header.matches("(?i)bearer +\\S+")) {
            exchange.set("WWW-Authenticate", "Bearer");
            return Reply.text(401, "send a bearer token");
        }
        try {
            Reply refusal = verdict(header.substring("bearer".length()).strip()).refusal();
            return refusal != null ? refusal : Reply.metrics(findings);
        } catch (ApiException e) {
            return Reply.text(
                    503,
                    e.code() == 403
                            ? "this operator may not create tokenreviews and subjectaccessreviews"
                            : "the API server did not review the token");
        }
    }

    private Verdict verdict(String token) {
        String digest = Digests.of(Json.object().put("token", token));
        Verdict known = verdicts.get(digest);
        if (known != null && known.until().remaining().toNanos() > 0) {
            return known;
        }
        Reply refusal = review(token);
        var fresh = new Verdict(refusal, Deadline.after(clock, refusal == null ? VERDICT_LIFE : REFUSAL_LIFE));
        verdicts.put(digest, fresh);
        return fresh;
    }

    private @Nullable Reply review(String token) {
        JsonNode who =
                ask("authentication.k8s.io/v1", "TokenReview", Json.object().put("token", token));
        if (!who.path("authenticated").asBoolean(false) || !(who.get("user") instanceof ObjectNode user)) {
            return Reply.text(401, "the API server does not know this token");
        }
        String name = user.path("username").asString("");
        ObjectNode access = user.retain("uid", "groups", "extra").put("user", name);
        access.putObject("nonResourceAttributes").put("path", PATH).put("verb", "get");
        return ask("authorization.k8s.io/v1", "SubjectAccessReview", access)
                        .path("allowed")
                        .asBoolean(false)
                ? null
                : Reply.text(403, Text.line(name, 300) + " may not get " + PATH);
    }

    /** Outside the rate limit, which strangers' requests would otherwise take from the controllers. */
    private JsonNode ask(String apiVersion, String kind, ObjectNode spec) {
        ObjectNode review =
                Json.object().put("apiVersion", apiVersion).put("kind", kind).set("spec", spec);
        String path = "/apis/" + apiVersion + "/" + kind.toLowerCase(Locale.ROOT) + "s";
        return server.tree(Request.write("POST", path, Request.JSON, review).unlimited(REVIEW_TIMEOUT))
                .path("status");
    }
}
