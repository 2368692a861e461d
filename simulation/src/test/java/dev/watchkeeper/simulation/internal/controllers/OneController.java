package dev.watchkeeper.simulation.internal.controllers;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.manager.internal.Embedding;
import dev.watchkeeper.manager.internal.Internals;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.http.Transport;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.client.Config;
import java.time.Duration;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import tools.jackson.databind.node.ObjectNode;

/** A test of one controller of one App, on a server in memory and in simulated time. */
abstract class OneController {
    static final Key KEY = new Key("a", "x");

    interface Script {
        void run() throws Exception;
    }

    private final Turns turns = new Turns();
    final TurnScheduler time = new TurnScheduler(turns, new SplittableRandom(1));
    final Server server = new Server("hub", time, (unused, change) -> {});
    final List<String> calls = new ArrayList<>();
    Function<Request, ApiException> failure = request -> null;
    BiFunction<Request, Call, Call> answers = (request, call) -> call;
    UnaryOperator<Manager.Builder> options = UnaryOperator.identity();
    Manager manager;
    private final IdentityHashMap<Config, Server> servers = new IdentityHashMap<>();
    private final List<Manager> managers = new ArrayList<>();

    /** The script runs a second after the start, with the App in place. */
    void play(Consumer<ControllerBuilder<App>> operator, Script script) {
        List<Throwable> failures = new ArrayList<>();
        turns.run(
                () -> {
                    ObjectNode app = Server.object(KEY);
                    app.putObject("spec").put("slots", 1).put("host", "h").put("member", "");
                    server.create(Server.APPS, app);
                    try {
                        manager = newManager();
                        operator.accept(manager.controller(App.class));
                        manager.start();
                        pass(1);
                        script.run();
                    } catch (Exception e) {
                        throw new AssertionError(e);
                    } finally {
                        managers.forEach(Manager::close);
                    }
                },
                failures::add);
        failures.stream().findFirst().ifPresent(first -> {
            throw new AssertionError(first);
        });
    }

    /** Another process, which is closed when the script ends. */
    Manager newManager() {
        Manager made = options.apply(
                        Internals.embed(Manager.builder(), embedding()).cluster(connect(server)))
                .build();
        managers.add(made);
        return made;
    }

    Cluster connect(Server to) {
        Config config = Config.empty();
        config.setMasterUrl("https://" + to + ".invalid/");
        config.setNamespace("default");
        servers.put(config, to);
        return Cluster.of(config);
    }

    private Embedding embedding() {
        var process = new TurnScheduler(turns, new SplittableRandom(2 + managers.size()));
        return new Embedding() {
            @Override
            public Transport toMember(Cluster cluster, Scheduler scheduler) {
                return transport(cluster, scheduler);
            }

            @Override
            public Transport transport(Cluster cluster, Scheduler scheduler) {
                return request -> {
                    Optional.ofNullable(failure.apply(request)).ifPresent(refusal -> {
                        throw refusal;
                    });
                    return answers.apply(
                            request, servers.get(cluster.config()).memory.send(request));
                };
            }

            @Override
            public Scheduler scheduler() {
                return process;
            }
        };
    }

    void pass(int seconds) {
        time.sleepDeaf(Duration.ofSeconds(seconds));
    }

    ObjectNode app() {
        return server.find(Server.APPS, KEY).orElseThrow();
    }

    void edit(Consumer<ObjectNode> change) {
        server.edit(Server.APPS, app(), change);
        pass(1);
    }

    void delete(String policy) {
        server.delete(Server.APPS, app(), policy);
        pass(2);
    }

    List<String> conditions() {
        return app().at("/status/conditions")
                .valueStream()
                .map(each ->
                        each.path("type").asString() + "=" + each.path("status").asString() + " "
                                + each.path("reason").asString())
                .toList();
    }

    List<String> events() {
        return server.all(Server.EVENTS).stream()
                .map(event -> event.path("reason").asString() + " x"
                        + event.path("count").asInt())
                .toList();
    }

    List<String> findings() {
        return manager.findings().stream()
                .map(finding -> finding.code() + ": " + finding.evidence())
                .toList();
    }

    List<String> maps() {
        return server.all(Server.MAPS).stream()
                .map(map -> Server.key(map).toString())
                .toList();
    }

    static ConfigMap map(String namespace, String name) {
        return new ConfigMapBuilder()
                .withNewMetadata()
                .withNamespace(namespace)
                .withName(name)
                .endMetadata()
                .build();
    }

    static ApiException refusal(int code) {
        return new ApiException(code, "", "refused with " + code, Duration.ZERO);
    }

    /** More Apps, named {@code PREFIX-0} and so on, whose host is their name. */
    void createApps(String namespace, String prefix, int count) {
        for (int i = 0; i < count; i++) {
            createApp(namespace, prefix + "-" + i);
        }
    }

    void createApp(String namespace, String name) {
        ObjectNode app = Server.object(new Key(namespace, name));
        app.putObject("spec").put("slots", 1).put("host", name).put("member", "");
        server.create(Server.APPS, app);
    }
}
