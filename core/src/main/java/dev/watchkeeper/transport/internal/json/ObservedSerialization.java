package dev.watchkeeper.transport.internal.json;

import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.GenericKubernetesResourceList;
import io.fabric8.kubernetes.api.model.KubernetesResource;
import io.fabric8.kubernetes.api.model.KubernetesResourceList;
import io.fabric8.kubernetes.api.model.WatchEvent;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.fabric8.kubernetes.model.jackson.UnmatchedFieldTypeModule;
import java.io.InputStream;
import java.lang.reflect.InvocationTargetException;
import java.util.Collection;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.type.TypeReference;

/**
 * Shows an observer each object that a fabric8 client sends or receives. An HTTP interceptor could not do that, as it
 * sees nothing of a watch's websocket. The other {@code unmarshal} methods end in the one with a stream and a type
 * reference.
 */
sealed class ObservedSerialization extends KubernetesSerialization {
    final KubernetesSerialization inner;
    private final Consumer<Object> observer;

    private ObservedSerialization(KubernetesSerialization inner, Consumer<Object> observer) {
        this.inner = inner;
        this.observer = observer;
    }

    static KubernetesSerialization of(KubernetesSerialization inner, Consumer<Object> observer) {
        return Fabric8.usesJackson2() ? new OnJackson2(inner, observer) : new ObservedSerialization(inner, observer);
    }

    final <T> T observed(T value) {
        show(value);
        return value;
    }

    private void show(@Nullable Object value) {
        if (value instanceof WatchEvent event) {
            show(event.getObject());
        } else if (value instanceof KubernetesResourceList<?> list && list.getItems() != null) {
            list.getItems().forEach(item -> show(withKind(item, list)));
        } else if (value instanceof Collection<?> items) {
            items.forEach(this::show);
        } else if (value != null) {
            observer.accept(value);
        }
    }

    /** In a list of a built-in kind, only the list names the kind. */
    private static @Nullable Object withKind(@Nullable Object item, KubernetesResourceList<?> of) {
        if (item instanceof GenericKubernetesResource generic
                && generic.getKind() == null
                && of instanceof GenericKubernetesResourceList list
                && list.getKind() != null) {
            var named = new GenericKubernetesResource();
            named.setKind(list.getKind().replaceFirst("List$", ""));
            named.setAdditionalProperties(generic.getAdditionalProperties());
            return named;
        }
        return item;
    }

    @Override
    public <T> T unmarshal(InputStream in, TypeReference<T> type) {
        return observed(inner.unmarshal(in, type));
    }

    @Override
    public <T> T convertValue(Object value, Class<T> type) {
        return observed(inner.convertValue(value, type));
    }

    @Override
    public <T> String asJson(T object) {
        return inner.asJson(observed(object));
    }

    @Override
    public <T> String asYaml(T object) {
        return inner.asYaml(observed(object));
    }

    @Override
    public <T> T clone(T object) {
        return inner.clone(observed(object));
    }

    @Override
    public void mergePatch(Object updatable, String patch) {
        inner.mergePatch(updatable, patch);
    }

    @Override
    public UnmatchedFieldTypeModule getUnmatchedFieldTypeModule() {
        return inner.getUnmatchedFieldTypeModule();
    }

    @Override
    public Class<? extends KubernetesResource> getRegisteredKubernetesResource(String apiVersion, String kind) {
        return inner.getRegisteredKubernetesResource(apiVersion, kind);
    }

    @Override
    public void registerKubernetesResource(Class<? extends KubernetesResource> type) {
        inner.registerKubernetesResource(type);
    }

    @Override
    public void registerKubernetesResource(String apiVersion, String kind, Class<? extends KubernetesResource> type) {
        inner.registerKubernetesResource(apiVersion, kind, type);
    }

    /** Overrides fabric8 7's method. Without Jackson 2, reflection on a class that has it fails. */
    private static final class OnJackson2 extends ObservedSerialization {
        OnJackson2(KubernetesSerialization inner, Consumer<Object> observer) {
            super(inner, observer);
        }

        @SuppressWarnings({"unchecked", "UnusedMethod", "EffectivelyPrivate"})
        public <T> T unmarshal(InputStream in, com.fasterxml.jackson.core.type.TypeReference<T> type) {
            try {
                return observed((T) KubernetesSerialization.class
                        .getMethod("unmarshal", InputStream.class, com.fasterxml.jackson.core.type.TypeReference.class)
                        .invoke(inner, in, type));
            } catch (InvocationTargetException e) {
                throw KubernetesClientException.launderThrowable(e.getCause());
            } catch (ReflectiveOperationException e) {
                throw new IllegalStateException(e);
            }
        }
    }
}
