package dev.watchkeeper.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.Source;
import dev.watchkeeper.controller.internal.RunningController;
import dev.watchkeeper.controller.internal.member.MemberConnection;
import dev.watchkeeper.controller.internal.member.MemberSet;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;

/** A controller on every member: one of its own in each, which comes and goes with that member. */
final class MemberControllers<T extends HasMetadata> implements Controller<T>, MemberSet.Listener {
    private final ControllerSpec<T> spec;
    private final Function<ControllerServices, RunningController<T>> factory;
    private final Consumer<MemberControllers<T>> onClose;
    private final Map<String, RunningController<T>> running = new ConcurrentHashMap<>();

    @GuardedBy("this")
    private final List<Source<T, ?>> added = new ArrayList<>();

    MemberControllers(
            ControllerSpec<T> spec,
            Function<ControllerServices, RunningController<T>> factory,
            Consumer<MemberControllers<T>> onClose) {
        this.spec = spec;
        this.factory = factory;
        this.onClose = onClose;
    }

    ControllerSpec<T> spec() {
        return spec;
    }

    @Override
    public synchronized void joined(ControllerServices member, MemberConnection connection) {
        RunningController<T> controller = factory.apply(member);
        added.forEach(source -> controller.watch(source));
        running.put(member.member(), controller);
    }

    @Override
    public void left(String member) {
        Optional.ofNullable(running.remove(member)).ifPresent(RunningController::close);
    }

    @Override
    public String name() {
        return spec.name;
    }

    @Override
    public void trigger(Key key) {
        running.values().forEach(controller -> controller.trigger(key));
    }

    @Override
    public boolean tryTrigger(Key key) {
        return running.values().stream()
                .map(controller -> controller.tryTrigger(key))
                .reduce(Boolean::logicalAnd)
                .orElse(false);
    }

    @Override
    public synchronized <S extends HasMetadata> void watch(Source<T, S> source) {
        running.values().forEach(controller -> controller.watch(source));
        added.add(source);
    }

    @Override
    public synchronized void unwatch(Source<T, ?> source) {
        running.values().forEach(controller -> controller.unwatch(source));
        added.remove(source);
    }

    @Override
    public void close() {
        onClose.accept(this);
        running.keySet().forEach(this::left);
    }
}
