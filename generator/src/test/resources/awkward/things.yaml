apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: thing, plural: things}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          data: {type: object, properties: {size: {type: integer}}}
          spec:
            type: object
            description: 'Ends a comment */ and starts an escape \u00zz.'
            properties:
              xForwarded: {type: string}
              URL: {type: string, description: 'C:\users */'}
              foo-bar: {type: string}
              fooBar: {type: string}
              class: {type: string, default: plain}
              com: {type: string}
              3d: {type: boolean}
              string: {type: object, properties: {text: {type: string}}}
              object: {type: object, x-kubernetes-preserve-unknown-fields: true}
              other: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {text: {type: string}}}
              type: {type: object, properties: {type: {type: string, enum: [a, b]}}}
              operator: {type: string, enum: ["=", "!=", "<"]}
              mode: {type: string, enum: ["", on-demand, On.Demand, "1"], default: on-demand}
              modes: {type: object, additionalProperties: {type: array, items: {type: string, enum: [x, z]}}}
              ratio: {type: number, enum: [0.5, 1.5]}
              count: {type: integer, format: uint32}
              since: {type: string, format: date-time}
              empty: {type: object}
              anything: {x-kubernetes-preserve-unknown-fields: true}
              port: {x-kubernetes-int-or-string: true}
              storage: &quantity
                x-kubernetes-int-or-string: true
                pattern: '^[0-9]+([KMGTPE]i)?$'
              resources:
                type: object
                properties:
                  limits: {type: object, additionalProperties: *quantity}
                  requests: {type: object, additionalProperties: *quantity}
              tolerations:
                type: array
                items:
                  type: object
                  properties: {key: {type: string}, operator: {type: string}, value: {type: string}, effect: {type: string}}
              passwordSecret:
                type: object
                properties: {name: {type: string}, key: {type: string}, optional: {type: boolean}}
              users:
                type: array
                items: {type: object, properties: {name: {type: string}, value: {type: string}}}
          status:
            type: object
            properties:
              conditions:
                type: array
                items: {type: object, properties: {type: {type: string}, status: {type: string}}}
