package dev.watchkeeper.simulation.internal.controllers;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Call;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import java.io.FilterInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ManyReferencesTest extends OneController {
    private final Map<String, Boolean> present = new HashMap<>();
    private final List<String> requests = new ArrayList<>();

    /** Each App names the Secret of its own name. {@code forbidden} matches the watches that the role refuses. */
    private void operate(String forbidden, Script script) {
        failure = request -> {
            if (request.path().contains("/secrets")) {
                requests.add(request.path());
            }
            return request.path().contains("watch=true") && request.path().matches(forbidden) ? refusal(403) : null;
        };
        play(
                builder -> builder.reconcile((app, context) -> {
                    String name = app.getMetadata().getName();
                    present.put(
                            name,
                            context.reference(Secret.class, new Key("", name)).isPresent());
                    return Result.done();
                }),
                script);
    }

    private double watches() {
        return manager.metrics().get("watchkeeper.reference.watches").gauge().value();
    }

    private void comesAndGoesWithin(int seconds, Key key) {
        server.create(Server.SECRETS, Server.object(key));
        pass(seconds);
        assertThat(present).containsEntry(key.name(), true);
        server.delete(Server.SECRETS, server.find(Server.SECRETS, key).orElseThrow(), "Background");
        pass(seconds);
        assertThat(present).containsEntry(key.name(), false);
    }

    @ParameterizedTest
    @CsvSource({"nothing, 1", "/api/v1/secrets.*, 2"})
    void manyShareTheWidestWatchThatTheRoleAllows(String forbidden, int expected) {
        operate(forbidden, () -> {
            // The server in memory sends no bookmarks, so only an object gives a watch a position.
            List.of("a", "b")
                    .forEach(namespace -> server.create(Server.SECRETS, Server.object(new Key(namespace, "other"))));
            createApps("a", "one", 150);
            createApps("b", "two", 150);
            pass(20);
            assertThat(watches()).isEqualTo(expected);
            requests.clear();
            pass(15);
            assertThat(requests).allMatch(path -> path.contains("watch=true"));
            comesAndGoesWithin(1, new Key("b", "two-149"));
        });
    }

    @ParameterizedTest
    @CsvSource({".*secrets\\?watch.*, 197", ".*secrets.*, 0"})
    void whatNoWatchCoversIsReadWithinTenSeconds(String forbidden, int leastWatches) {
        operate(forbidden, () -> {
            createApps("a", "one", 700);
            pass(30);
            assertThat(watches()).isBetween((double) leastWatches, 200.0);
            assertThat(requests).filteredOn(path -> path.contains("watch=true")).hasSizeLessThan(500);
            comesAndGoesWithin(10, new Key("a", "one-699"));
        });
    }

    @Test
    void anotherTryOfAWiderWatchLeavesTheNarrowOnesRunning() {
        operate("/api/v1/secrets.*", () -> {
            server.create(Server.SECRETS, Server.object(new Key("a", "other")));
            createApps("a", "one", 30);
            pass(60);
            requests.clear();
            pass(600);
            assertThat(requests)
                    .anyMatch(path -> path.startsWith("/api/v1/secrets"))
                    .filteredOn(path -> path.contains("/namespaces/"))
                    .allMatch(path -> path.contains("resourceVersion="));
        });
    }

    @Test
    void aDeleteWhileTheWatchIsBrokenIsNoticed() {
        operate("nothing", () -> {
            server.create(Server.SECRETS, Server.object(KEY));
            pass(1);
            failure = request -> request.path().contains("/secrets") ? refusal(500) : null;
            pass(30);
            assertThat(present).containsEntry("x", true);
            server.delete(Server.SECRETS, server.find(Server.SECRETS, KEY).orElseThrow(), "Background");
            pass(45);
            assertThat(findings()).singleElement().asString().contains("failing-poll", "the reference to Secret a/x");

            failure = request -> null;
            pass(10);
            assertThat(present).containsEntry("x", false);
            assertThat(findings()).isEmpty();
        });
    }

    @ParameterizedTest
    @CsvSource({"403, /secrets", "500, /secrets", "404, /api/v1"})
    void aReferenceThatCouldNotBeReadIsFollowedAllTheSame(int code, String path) {
        failure = request -> request.path().contains(path) ? refusal(code) : null;
        play(
                builder -> builder.reconcile((app, context) -> {
                    try {
                        present.put("x", context.reference(Secret.class, KEY).isPresent());
                    } catch (ApiException e) {
                        calls.add("unread");
                    }
                    return Result.done();
                }),
                () -> {
                    server.create(Server.SECRETS, Server.object(KEY));
                    pass(60);
                    assertThat(calls).containsExactly("unread");

                    failure = request -> null;
                    pass(20);
                    assertThat(present).containsEntry("x", true);
                    assertThat(findings()).isEmpty();
                });
    }

    @Test
    void aNameThatCannotBeOneStopsNoOtherReference() {
        failure = request -> request.path().matches(".*secrets.*watch=true.*") ? refusal(403) : null;
        play(
                builder -> builder.reconcile((app, context) -> {
                    String name = app.getMetadata().getName();
                    present.put(
                            name,
                            context.reference(Secret.class, new Key("", name.replace('-', '/')))
                                    .isPresent());
                    return Result.done();
                }),
                () -> {
                    createApps("a", "typo", 1);
                    pass(30);
                    comesAndGoesWithin(10, KEY);
                });
    }

    @Test
    void oneForbiddenNameCostsNoOtherReferenceItsRead() {
        failure = request -> request.path().matches(".*/secrets(/x|\\?.*)") ? refusal(403) : null;
        play(
                builder -> builder.reconcile((app, context) -> {
                    present.put(
                            app.getMetadata().getName(),
                            context.reference(Secret.class, Key.of(app)).isPresent());
                    return Result.done();
                }),
                () -> {
                    createApps("a", "allowed", 1);
                    pass(1);
                    assertThat(present).containsOnlyKeys("allowed-0");
                });
    }

    @Test
    void anObjectThatKeepsFailingFollowsOnlyWhatItLastNamed() {
        play(
                builder -> builder.reconcile((app, context) -> {
                    context.reference(Secret.class, new Key("", "attempt-" + context.attempt()));
                    throw new IllegalStateException("no");
                }),
                () -> {
                    pass(30);
                    assertThat(watches()).isEqualTo(1);
                });
    }

    /** Each piece of the answer arrives two seconds after it was read. */
    private Call lagging(Call call) {
        return new Call() {
            @Override
            public int status() {
                return call.status();
            }

            @Override
            public <R> R read(Reader<R> reader) {
                return call.read(body -> reader.read(new FilterInputStream(body) {
                    @Override
                    public int read(byte[] into, int offset, int length) throws IOException {
                        int count = super.read(into, offset, length);
                        pass(2);
                        return count;
                    }
                }));
            }

            @Override
            public void close() {
                call.close();
            }
        };
    }

    @Test
    void anEarlierDeleteThatArrivesLateDoesNotHideTheReconcilesOwnCreate() {
        answers = (request, call) -> request.path().matches(".*secrets.*watch=true.*") ? lagging(call) : call;
        server.create(Server.SECRETS, Server.object(KEY));
        play(
                builder -> builder.reconcile((app, context) -> {
                    Secret secret = context.reference(Secret.class, KEY).orElseThrow();
                    if (app.getSpec().slots() == 2 && calls.isEmpty()) {
                        server.delete(
                                Server.SECRETS, server.find(Server.SECRETS, KEY).orElseThrow(), "Background");
                        pass(1);
                        context.unowned()
                                .create(new SecretBuilder()
                                        .withNewMetadata()
                                        .withName(secret.getMetadata().getName())
                                        .endMetadata()
                                        .build());
                        pass(2);
                        calls.add(context.reference(Secret.class, KEY).isPresent() ? "present" : "absent");
                    }
                    return Result.done();
                }),
                () -> {
                    pass(30);
                    edit(app -> app.withObject("/spec").put("slots", 2));
                    pass(10);
                    assertThat(calls).containsExactly("present");
                });
    }
}
