# Trains the MNIST model on one T4, through hpc-team-a's queue. envsubst fills in IMAGE_URL.
apiVersion: batch/v1
kind: Job
metadata:
  name: mnist-training-job
  labels:
    kueue.x-k8s.io/queue-name: lq-hpc-team-a
spec:
  # Kueue suspends the Job itself. With `suspend: true` here, applying the file again would too.
  backoffLimit: 2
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
