# Answers a prompt with a model from Hugging Face, on a TPU v6e host, through hpc-team-a's queue.
# docs/reference/accelerator-catalogue.md has the quota, the internet access and the Secret that it needs.
apiVersion: batch/v1
kind: Job
metadata:
  name: tpu-v6e-model
  labels:
    kueue.x-k8s.io/queue-name: lq-hpc-team-a
  annotations:
    checkov.io/skip1: CKV_K8S_21=kubectl names the namespace, which differs by environment.
    checkov.io/skip2: CKV_K8S_35=Hugging Face's client reads its token from the environment.
    checkov.io/skip3: CKV_K8S_43=The tag is a release of vLLM.
    checkov.io/skip4: CKV_K8S_22=The compilers write outside the home folder.
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 604800
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: batchyard-job
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      tolerations:
        - {key: google.com/tpu, operator: Exists, effect: NoSchedule}
      nodeSelector:
        cloud.google.com/compute-class: tpu-v6e
        cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
        cloud.google.com/gke-tpu-topology: 2x2
      resourceClaims:
        - name: nics
          resourceClaimTemplateName: tpu-v6e-nics
      containers:
        - name: model
          image: vllm/vllm-tpu:v0.19.0
          imagePullPolicy: Always
          command: [python3, -c]
          args:
            - |
              import os
              from vllm import LLM, SamplingParams

              model = LLM(os.environ["MODEL"], tensor_parallel_size=4, max_model_len=2048)
              question = [{"role": "user", "content": os.environ["PROMPT"]}]
              [answer] = model.chat(question, SamplingParams(max_tokens=256))
              print(answer.outputs[0].text)
          env:
            - { name: MODEL, value: meta-llama/Llama-3.1-8B-Instruct }
            - { name: PROMPT, value: Explain fair sharing of a cluster in three sentences. }
            # The image has no account for this user.
            - { name: HOME, value: /scratch }
            - { name: USER, value: job }
            - name: HF_TOKEN
              valueFrom:
                secretKeyRef: { name: hugging-face, key: token }
          resources:
            # The claim gives only the NICs.
            claims:
              - name: nics
            limits:
              cpu: "4"
              memory: 48Gi
              ephemeral-storage: 40Gi
              google.com/tpu: "4"
          volumeMounts:
            - { name: scratch, mountPath: /scratch }
            - { name: shared-memory, mountPath: /dev/shm }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
      volumes:
        - name: scratch
          emptyDir: {}
        - name: shared-memory
          emptyDir: { medium: Memory }
