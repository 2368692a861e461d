package dev.watchkeeper.internal;

import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.leader.Election;
import dev.watchkeeper.leader.internal.ElectionSpec;
import dev.watchkeeper.manager.internal.ManagerOptions;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Durations;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.shard.internal.Partitioning;
import dev.watchkeeper.transport.internal.http.Addresses;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads a manager's options from properties. An empty value counts as none, as a chart renders one that is unset. */
public record ManagerSettings(Function<String, @Nullable String> properties) {
    private static final String PREFIX = "watchkeeper.";

    public static @Nullable String fromEnvironment(String property) {
        return System.getProperty(property, System.getenv(variable(property)));
    }

    private static String variable(String property) {
        return property.toUpperCase(Locale.ROOT).replaceAll("[.-]", "_");
    }

    public void applyTo(ManagerOptions options) {
        if (value("namespaces").isPresent() && value("namespace-selector").isPresent()) {
            throw new IllegalArgumentException(
                    "set " + named("namespaces") + " or " + named("namespace-selector") + ", and not both");
        }
        read(
                "namespaces",
                text -> options.namespaces =
                        text.equals("*") ? Namespaces.all() : Namespaces.of(text.split("[\\s,]+")));
        read("namespace-selector", text -> options.namespaces = Namespaces.labelled(text));
        read("workers", text -> options.workers = ControllerSpecBuilder.checkedWorkers(whole(text)));
        read("shutdown-timeout", text -> options.shutdownTimeout = Backoff.positive("it", Durations.parse(text)));
        read("listen", text -> options.listen = text.equalsIgnoreCase("none") ? null : Addresses.parse(text));
        read(
                "expose-status-page",
                text -> options.exposeStatusPage = choice(text, "true", "false").equals("true"));
        read("metrics.listen", text -> options.metricsListen = Addresses.parse(text));
        read("metrics.certificates", text -> options.metricsCertificates = Path.of(text));
        if (options.metricsListen == null && options.metricsCertificates != null) {
            throw new IllegalArgumentException(named("metrics.certificates") + " needs " + named("metrics.listen"));
        }
        election(options);
        rateLimit(options);
        applyPlanTo(options);
    }

    public void applyPlanTo(ManagerOptions options) {
        read(
                "plan",
                text -> options.planFormat =
                        text.equalsIgnoreCase("false") ? null : choice(text, "true", "text", "json", "false"));
    }

    private void election(ManagerOptions options) {
        read("election.name", name -> {
            options.partitioning = options.election == null ? new Partitioning.Elected() : options.partitioning;
            options.election =
                    options.election == null ? (ElectionSpec) Election.named(name) : options.election.renamed(name);
        });
        read("election.namespace", namespace -> {
            Namespaces.of(namespace);
            options.election = (ElectionSpec) elected(options).inNamespace(namespace);
        });
        read("election.mode", text -> {
            String mode = choice(text, "leader", "sharded", "none", "divided");
            options.election = mode.equals("none") ? null : elected(options);
            options.partitioning = switch (mode) {
                case "leader" -> new Partitioning.Elected();
                case "sharded" -> new Partitioning.ByKey(Partitioning.SHARDS);
                case "divided" -> new Partitioning.ByNamespace(Partitioning.SHARDS);
                default -> new Partitioning.Solo();
            };
        });
    }

    private static ElectionSpec elected(ManagerOptions options) {
        if (options.election == null) {
            throw new IllegalArgumentException("it needs " + named("election.name"));
        }
        return options.election;
    }

    private void rateLimit(ManagerOptions options) {
        read("qps", text -> {
            if (!text.matches("\\d{1,9}(\\.\\d+)?")) {
                throw new IllegalArgumentException("it takes a number of requests a second, such as 20");
            }
            double qps = Double.parseDouble(text);
            options.cluster = options.cluster().withRateLimit(qps, (int) Math.ceil(qps * 1.5));
        });
        read("burst", text -> {
            if (options.cluster().requestsPerSecond() == 0) {
                throw new IllegalArgumentException("it needs " + named("qps"));
            }
            options.cluster = options.cluster().withRateLimit(options.cluster().requestsPerSecond(), whole(text));
        });
    }

    private Optional<String> value(String name) {
        return Optional.ofNullable(properties.apply(PREFIX + name))
                .map(String::strip)
                .filter(text -> !text.isEmpty());
    }

    private void read(String name, Consumer<String> use) {
        value(name).ifPresent(text -> {
            try {
                use.accept(text);
            } catch (IllegalArgumentException e) {
                throw new IllegalArgumentException(
                        named(name) + " cannot be '" + Text.line(text, 200) + "': " + e.getMessage(), e);
            }
        });
    }

    private static String named(String name) {
        return PREFIX + name + " (" + variable(PREFIX + name) + ")";
    }

    private static int whole(String text) {
        if (!text.matches("\\d{1,9}")) {
            throw new IllegalArgumentException("it takes a whole number");
        }
        return Integer.parseInt(text);
    }

    private static String choice(String text, String... choices) {
        return Arrays.stream(choices)
                .filter(text::equalsIgnoreCase)
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("it takes one of " + String.join(", ", choices)));
    }
}
