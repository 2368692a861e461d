package dev.watchkeeper.it;

import static dev.watchkeeper.it.Specimen.parse;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Rollout;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.transport.ApiException;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Operators with the kinds of bug that Sieve (OSDI 22) and Acto (SOSP 23) found in well-known ones. */
final class Specimens {
    private static final String IMAGE = "image!: {type: string, minLength: 1}";
    private static final String REPLICAS = "replicas!: {type: integer, minimum: 1, maximum: 5}";
    private static final String MOTD = "motd!: {type: string}";
    private static final String STRINGS = "{type: object, additionalProperties: {type: string}}";

    private Specimens() {}

    static List<Specimen> all() {
        return Stream.of(ofCrashes(), ofUnseenStates(), ofFields(), ofUpkeep(), StatefulSpecimens.all())
                .flatMap(List::stream)
                .toList();
    }

    private static List<Specimen> ofCrashes() {
        return List.of(
                new Specimen(
                        "one check guards two children",
                        IMAGE,
                        "image: 'shop:1'",
                        "(?s)crash.*- Service shop",
                        op -> op.owning(Deployment.class, Service.class).reconcile((app, context) -> {
                            boolean first =
                                    context.get(Deployment.class, "shop").isEmpty();
                            context.apply(deployment(app));
                            if (first
                                    || !op.buggy()
                                    || context.get(Service.class, "shop").isPresent()
                                    || app.get("status", "exposed") != null) {
                                context.apply(service());
                                context.setStatus(Map.of("exposed", true));
                            }
                            return Result.done();
                        })),
                new Specimen(
                        "one check guards an outside effect and its record",
                        MOTD,
                        "motd: hi",
                        "(?s)crash.*- ConfigMap address",
                        op -> op.owning(ConfigMap.class)
                                .finalizer(
                                        "example.com/bucket",
                                        (app, context) -> Files.deleteIfExists(
                                                op.outside().resolve("bucket")))
                                .reconcile((app, context) -> {
                                    boolean known = Files.exists(op.outside().resolve("bucket"));
                                    Files.writeString(op.outside().resolve("bucket"), text(app, "motd"));
                                    if (!known || !op.buggy() || app.get("status", "announced") != null) {
                                        context.apply(map("address", Map.of("url", "s3://bucket")));
                                        context.setStatus(Map.of("announced", true));
                                    }
                                    return Result.done();
                                })),
                new Specimen(
                        "a password is made anew until the status is written",
                        IMAGE,
                        "image: 'shop:1'",
                        "given a new /data/password",
                        op -> op.owning(Secret.class, Deployment.class).reconcile((app, context) -> {
                            if (op.buggy() && app.get("status", "initialized") == null) {
                                context.apply(password());
                            } else {
                                context.ensure(Secret.class, "login", Specimens::password);
                            }
                            context.apply(deployment(app));
                            context.setStatus(Map.of("initialized", true));
                            return Result.done();
                        })),
                new Specimen(
                        "an outside thing is made, and recorded only then",
                        MOTD,
                        "motd: hi",
                        "(?s)crash.*\\+ file db-",
                        op -> op.owning()
                                .finalizer(
                                        "example.com/db",
                                        (app, context) -> Files.deleteIfExists(
                                                op.outside().resolve("db-" + app.get("status", "id"))))
                                .reconcile((app, context) -> {
                                    String id = requireNonNullElse(
                                            app.get("status", "id"),
                                            UUID.randomUUID().toString().substring(24));
                                    if (!op.buggy()) {
                                        context.applyStatus(Map.of("id", id));
                                    }
                                    Files.writeString(op.outside().resolve("db-" + id), text(app, "motd"));
                                    context.applyStatus(Map.of("id", id));
                                    return Result.done();
                                })),
                new Specimen(
                        "a child is deleted, and the phase recorded only then",
                        MOTD,
                        "motd: hi",
                        "(?s)crash.*No value present",
                        op -> op.owning(ConfigMap.class).reconcile((app, context) -> {
                            String phase = requireNonNullElse(app.get("status", "phase"), "New");
                            context.apply(map("settings", Map.of("motd", text(app, "motd"))));
                            if (phase.equals("New")) {
                                context.apply(map("seed", Map.of()));
                            } else if (phase.equals("Seeding")) {
                                Optional<ConfigMap> seed = context.get(ConfigMap.class, "seed");
                                (op.buggy() ? Optional.of(seed.orElseThrow()) : seed).ifPresent(context::delete);
                            }
                            context.applyStatus(Map.of("phase", phase.equals("New") ? "Seeding" : "Running"));
                            return phase.equals("New") ? Result.againAfter(Duration.ofSeconds(5)) : Result.done();
                        })),
                new Specimen(
                        "a crash loses the restart of a Pod",
                        MOTD,
                        "motd: hi",
                        "(?s)crash.*Pod shop was",
                        op -> op.owning(ConfigMap.class, Pod.class).reconcile((app, context) -> {
                            Map<String, String> data = Map.of("motd", text(app, "motd"));
                            boolean changed = context.get(ConfigMap.class, "settings")
                                    .filter(old -> !old.getData().equals(data))
                                    .isPresent();
                            context.apply(map("settings", data));
                            Pod wanted = pod("shop");
                            wanted.getMetadata().setAnnotations(op.buggy() ? Map.of() : data);
                            Pod live = context.get(Pod.class, "shop").orElse(null);
                            if (live != null
                                    && (op.buggy()
                                            ? changed
                                            : !live.getMetadata()
                                                    .getAnnotations()
                                                    .get("motd")
                                                    .equals(data.get("motd")))) {
                                context.delete(live);
                            } else {
                                context.apply(wanted);
                            }
                            return Result.done();
                        })),
                new Specimen(
                        "a crash loses the reload of a server",
                        MOTD,
                        "motd: hi",
                        "(?s)crash.*file loaded",
                        op -> op.owning(ConfigMap.class)
                                .finalizer(
                                        "example.com/server",
                                        (app, context) -> Files.deleteIfExists(
                                                op.outside().resolve("loaded")))
                                .reconcile((app, context) -> {
                                    Map<String, String> data = Map.of("motd", text(app, "motd"));
                                    boolean same = context.get(ConfigMap.class, "settings")
                                            .filter(old -> old.getData().equals(data))
                                            .isPresent();
                                    context.apply(map("settings", data));
                                    if (!op.buggy()
                                            || !same
                                            || !Files.exists(op.outside().resolve("loaded"))) {
                                        Files.writeString(op.outside().resolve("loaded"), text(app, "motd"));
                                    }
                                    return Result.done();
                                })));
    }

    private static List<Specimen> ofUnseenStates() {
        return List.of(
                new Specimen("a predecessor's deletion is acted on by name", MOTD, "motd: hi", "file data", op -> {
                    var builder = op.owning();
                    if (op.buggy()) {
                        op.manager().informer(Watch.of(op.kind())).subscribe(change -> {
                            if (change instanceof Change.Deleted<?>) {
                                Thread.sleep(100);
                                Files.deleteIfExists(op.outside().resolve("data"));
                            }
                        });
                    } else {
                        builder.finalizer(
                                "example.com/data",
                                (app, context) ->
                                        Files.deleteIfExists(op.outside().resolve("data")));
                    }
                    builder.reconcile((app, context) -> {
                        Files.writeString(op.outside().resolve("data"), text(app, "motd"));
                        return Result.done();
                    });
                }),
                new Specimen(
                        "a stale count deletes a live child",
                        REPLICAS,
                        "replicas: 1",
                        "ConfigMap member-\\d was deleted",
                        op -> op.owning(ConfigMap.class).reconcile((app, context) -> {
                            int known =
                                    op.buggy() ? requireNonNullElse(app.get("status", "members"), 0) : replicas(app);
                            IntStream.range(Math.min(known, replicas(app)), 5)
                                    .forEach(i -> context.get(ConfigMap.class, "member-" + i)
                                            .ifPresent(context::delete));
                            IntStream.range(0, replicas(app)).forEach(i -> context.apply(map("member-" + i, Map.of())));
                            context.setStatus(Map.of("members", replicas(app)));
                            return Result.done();
                        })),
                new Specimen(
                        "a volume goes only if its Pod is seen to terminate",
                        REPLICAS,
                        "replicas: 2",
                        "\\+ PersistentVolumeClaim shop-\\d",
                        op -> op.owning(Pod.class, PersistentVolumeClaim.class).reconcile((app, context) -> {
                            for (int i = 0; i < 5; i++) {
                                Optional<Pod> pod = context.get(Pod.class, "shop-" + i);
                                if (i < replicas(app)) {
                                    context.apply(
                                            parse(
                                                    PersistentVolumeClaim.class,
                                                    "shop-" + i,
                                                    "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"));
                                    context.apply(pod("shop-" + i));
                                } else if (pod.isPresent() && !pod.get().isMarkedForDeletion()) {
                                    context.delete(pod.get());
                                } else if (pod.isPresent() == op.buggy()) {
                                    context.get(PersistentVolumeClaim.class, "shop-" + i)
                                            .ifPresent(context::delete);
                                }
                            }
                            return Result.done();
                        })),
                new Specimen(
                        "a state is undone only if its record is seen",
                        "closed: {type: boolean}",
                        "closed: false",
                        "Service shop",
                        op -> op.owning(Service.class).reconcile((app, context) -> {
                            boolean closed = Boolean.TRUE.equals(app.get("spec", "closed"));
                            Service service = context.apply(service());
                            if (closed || !op.buggy() || Boolean.TRUE.equals(app.get("status", "closed"))) {
                                context.jsonPatch(
                                        service,
                                        List.of(Map.of(
                                                "op",
                                                "add",
                                                "path",
                                                "/spec/sessionAffinity",
                                                "value",
                                                closed ? "ClientIP" : "None")));
                            }
                            context.setStatus(Map.of("closed", closed));
                            return Result.done();
                        })),
                new Specimen(
                        "a child is made after its owner's cleanup",
                        IMAGE,
                        "image: 'shop:1'",
                        "(?s)leaves something behind.*ConfigMap dashboard",
                        op -> {
                            op.owning(Deployment.class)
                                    .finalizer("example.com/dashboard", (app, context) -> {
                                        context.fetch(
                                                        ConfigMap.class,
                                                        new Key(
                                                                app.getMetadata()
                                                                        .getNamespace(),
                                                                "dashboard"))
                                                .ifPresent(context.unowned()::delete);
                                    })
                                    .reconcile((app, context) -> {
                                        context.apply(deployment(app));
                                        return Result.done();
                                    });
                            op.manager()
                                    .controller(Deployment.class)
                                    .owns(ConfigMap.class)
                                    .finalizer("example.com/last-words", (deployment, context) -> {
                                        if (op.buggy()) {
                                            context.unowned().apply(map("dashboard", Map.of("state", "stopped")));
                                        }
                                    })
                                    .reconcile((deployment, context) -> {
                                        context.apply(map("graphs", Map.of()));
                                        return Result.done();
                                    });
                        }));
    }

    private static List<Specimen> ofFields() {
        return List.of(
                new Specimen(
                        "a field is read only at creation",
                        IMAGE + ", " + REPLICAS,
                        "image: 'shop:1', replicas: 1",
                        "An edit of spec.replicas",
                        op -> op.owning(Deployment.class).reconcile((app, context) -> {
                            Deployment wanted = deployment(app);
                            wanted.getSpec()
                                    .setReplicas(context.get(Deployment.class, "shop")
                                            .filter(old -> op.buggy())
                                            .map(old -> old.getSpec().getReplicas())
                                            .orElse(replicas(app)));
                            context.apply(wanted);
                            return Result.done();
                        })),
                new Specimen(
                        "a field behind a switch is never read",
                        "metrics: {type: object, properties: {enabled: {type: boolean}, path: {type: string}, interval: {type: string}}}",
                        "",
                        "spec.metrics.interval changes nothing",
                        op -> op.owning(ConfigMap.class).reconcile((app, context) -> {
                            if (Boolean.TRUE.equals(app.get("spec", "metrics", "enabled"))) {
                                context.apply(map(
                                        "scrape",
                                        Map.of(
                                                "path",
                                                requireNonNullElse(app.get("spec", "metrics", "path"), "/metrics"),
                                                "interval",
                                                requireNonNullElse(
                                                        op.buggy() ? null : app.get("spec", "metrics", "interval"),
                                                        "30s"))));
                            }
                            context.prune(ConfigMap.class);
                            return Result.done();
                        })),
                new Specimen(
                        "updates wait for health",
                        IMAGE,
                        "image: 'shop:1'",
                        "never become Ready does not restore",
                        op -> op.owning(Deployment.class).reconcile((app, context) -> {
                            Deployment live = context.get(Deployment.class, "shop")
                                    .filter(old ->
                                            op.buggy() && !Rollout.of(old).isDone())
                                    .orElseGet(() -> context.apply(deployment(app)));
                            return Rollout.of(live).isDone()
                                    ? Result.done()
                                    : Result.waiting("Rolling", Rollout.of(live).why());
                        })),
                new Specimen(
                        "a refusal is remembered for ever",
                        "port!: {type: integer}",
                        "port: 80",
                        "Going back from a bad spec.port",
                        op -> op.owning(Service.class).reconcile((app, context) -> {
                            if (op.buggy() && "Failed".equals(app.get("status", "phase"))) {
                                return Result.done();
                            }
                            try {
                                context.apply(parse(
                                        Service.class,
                                        "shop",
                                        "spec: {ports: [{port: %s}]}".formatted(app.<Object>get("spec", "port"))));
                                context.setStatus(Map.of("phase", "Running"));
                                return Result.done();
                            } catch (ApiException e) {
                                if (e.code() == 422) {
                                    context.applyStatus(Map.of("phase", "Failed"));
                                }
                                throw e;
                            }
                        })),
                new Specimen(
                        "a label stays on the child",
                        "labels: " + STRINGS,
                        "labels: {tier: web}",
                        "\\+ ConfigMap settings /metadata/labels/",
                        op -> op.owning(ConfigMap.class).reconcile((app, context) -> {
                            ConfigMap wanted = map("settings", Map.of("a", "b"));
                            if (op.buggy()) {
                                context.get(ConfigMap.class, "settings")
                                        .ifPresent(old -> wanted.getMetadata()
                                                .getLabels()
                                                .putAll(old.getMetadata().getLabels()));
                            }
                            wanted.getMetadata()
                                    .getLabels()
                                    .putAll(requireNonNullElse(app.get("spec", "labels"), Map.of()));
                            context.apply(wanted);
                            return Result.done();
                        })),
                new Specimen(
                        "the child of a removed element stays",
                        "users: {type: array, items: {type: object, required: [name], properties: {name: {type: string}, admin: {type: boolean}}}}",
                        "users: [{name: ann}]",
                        "\\+ ConfigMap user-",
                        op -> op.owning(ConfigMap.class).reconcile((app, context) -> {
                            for (Map<String, Object> user : requireNonNullElse(
                                    app.<List<Map<String, Object>>>get("spec", "users"),
                                    List.<Map<String, Object>>of())) {
                                context.apply(map(
                                        "user-" + user.get("name"),
                                        Map.of(
                                                "admin",
                                                user.getOrDefault("admin", false)
                                                        .toString())));
                            }
                            if (!op.buggy()) {
                                context.prune(ConfigMap.class);
                            }
                            return Result.done();
                        })),
                new Specimen(
                        "an absent field is dereferenced",
                        "region: {type: string}",
                        "region: north",
                        "NullPointerException",
                        op -> op.owning(ConfigMap.class).reconcile((app, context) -> {
                            String region =
                                    op.buggy() ? text(app, "region") : requireNonNullElse(text(app, "region"), "");
                            context.apply(map("settings", Map.of("region", region.toUpperCase(Locale.ROOT))));
                            return Result.done();
                        })),
                new Specimen(
                        "a zero divides",
                        "shards!: {type: integer, minimum: 0}",
                        "shards: 2",
                        "ArithmeticException",
                        op -> op.owning(ConfigMap.class).reportsReady().reconcile((app, context) -> {
                            int shards = app.get("spec", "shards");
                            if (shards == 0 && !op.buggy()) {
                                throw new TerminalException("there must be a shard");
                            }
                            context.apply(map("settings", Map.of("memory", 1024 / shards + "Mi")));
                            return Result.done();
                        })));
    }

    /** Kinds of bug that those tools do not list. */
    private static List<Specimen> ofUpkeep() {
        return List.of(
                new Specimen(
                        "a child's kind is not watched",
                        MOTD,
                        "motd: hi",
                        "A deleted child is not repaired",
                        op -> (op.buggy() ? op.owning() : op.owning(ConfigMap.class)).reconcile((app, context) -> {
                            context.apply(map("settings", Map.of("motd", text(app, "motd"))));
                            return Result.done();
                        })),
                new Specimen(
                        "a child holds the time",
                        MOTD,
                        "motd: hi",
                        "does not settle",
                        op -> op.owning(ConfigMap.class).reconcile((app, context) -> {
                            Object since = op.buggy()
                                    ? Instant.now().getEpochSecond()
                                    : app.getMetadata().getCreationTimestamp();
                            context.apply(
                                    map("settings", Map.of("motd", text(app, "motd"), "since", since.toString())));
                            return Result.done();
                        })),
                new Specimen(
                        "a cleanup cannot be repeated",
                        MOTD,
                        "motd: hi",
                        "NoSuchFileException",
                        op -> op.owning()
                                .finalizer("example.com/account", (app, context) -> {
                                    if (op.buggy() || Files.exists(op.outside().resolve("account"))) {
                                        Files.delete(op.outside().resolve("account"));
                                    }
                                })
                                .reconcile((app, context) -> {
                                    Files.writeString(op.outside().resolve("account"), text(app, "motd"));
                                    return Result.done();
                                })));
    }

    private static String text(GenericKubernetesResource app, String field) {
        return app.get("spec", field);
    }

    private static int replicas(GenericKubernetesResource app) {
        return app.get("spec", "replicas");
    }

    private static ConfigMap map(String name, Map<String, String> data) {
        return new ConfigMapBuilder()
                .withNewMetadata()
                .withName(name)
                .endMetadata()
                .withData(data)
                .build();
    }

    private static Secret password() {
        return parse(Secret.class, "login", "stringData: {password: p" + UUID.randomUUID() + "}");
    }

    private static Service service() {
        return parse(Service.class, "shop", "spec: {selector: {app: shop}, ports: [{port: 80}]}");
    }

    private static Pod pod(String name) {
        return parse(Pod.class, name, "spec: {containers: [{name: app, image: shop}]}");
    }

    private static Deployment deployment(GenericKubernetesResource app) {
        return parse(
                Deployment.class,
                "shop",
                "spec: {selector: {matchLabels: {app: shop}}, template: {metadata: {labels: {app: shop}}, spec: {containers: [{name: app, image: '%s'}]}}}"
                        .formatted(text(app, "image")));
    }
}
