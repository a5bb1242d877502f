# Trains the MNIST model on one T4, through hpc-team-a's queue. envsubst fills in IMAGE_URL.
apiVersion: batch/v1
kind: Job
metadata:
  name: mnist-training-job
  labels:
    kueue.x-k8s.io/queue-name: lq-hpc-team-a
  annotations:
    checkov.io/skip1: CKV_K8S_14=IMAGE_URL has the tag.
    checkov.io/skip2: CKV_K8S_21=kubectl names the namespace, which differs by environment.
    checkov.io/skip3: CKV_K8S_22=Keras writes the model to /tmp, and the local nodes mount no volumes.
    checkov.io/skip4: CKV_K8S_43=A push moves the tag, and the job is meant to follow it.
spec:
  # Kueue suspends the Job itself. With `suspend: true` here, applying the file again would too.
  backoffLimit: 2
  # A week after its end the Job and its log go. The model stays in the store.
  ttlSecondsAfterFinished: 604800
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
      # Status 2 is bad input, which a retry cannot mend.
      - action: FailJob
        onExitCodes:
          operator: In
          values: [2]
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
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      nodeSelector:
        cloud.google.com/gke-accelerator: nvidia-tesla-t4
      containers:
        - name: tensorflow
          image: ${IMAGE_URL}
          # A push moves the tag, and a node would otherwise run the image that it pulled before.
          imagePullPolicy: Always
          command: [python, -m, batchyard_jobs.training]
          # The Job's uid keeps a later Job of the same name from replacing this one's model.
          args: [--run, "mnist-training-job-$(JOB_UID)"]
          env:
            - name: JOB_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
          envFrom:
            - configMapRef:
                name: batchyard
          resources:
            limits:
              cpu: "2"
              memory: 4Gi
              nvidia.com/gpu: "1"
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
